package direct

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/upup/upup/pkg/cloud"
)

// Writes runs a task's calls in order, and stops at the first that fails.
type Writes struct{ Err error }

// When makes a call if it is needed.
func (w *Writes) When(needed bool, call func() error) {
	if needed && w.Err == nil {
		w.Err = call()
	}
}

// InBatches makes one call for each batch of items, and none if there are none.
func InBatches[Item any](w *Writes, items []Item, size int, call func([]Item) error) {
	for batch := range slices.Chunk(items, size) {
		w.When(true, func() error { return call(batch) })
	}
}

// settleLimit bounds each wait for AWS to finish making or removing something.
const settleLimit = 15 * time.Minute

// Await waits for AWS to finish something.
func Await(ctx context.Context, what string, done func() (bool, error)) error {
	ok, err := cloud.Wait(ctx, settleLimit, done)
	if !ok && err == nil {
		return fmt.Errorf("still waiting for %s after %s: run again to go on", what, settleLimit)
	}
	return err
}
