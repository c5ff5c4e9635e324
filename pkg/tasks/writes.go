package tasks

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/upup/upup/pkg/cloud"
)

// writes runs a task's calls in order, and stops at the first that fails.
type writes struct{ err error }

func (w *writes) when(needed bool, call func() error) {
	if needed && w.err == nil {
		w.err = call()
	}
}

// inBatches makes one call for each batch of items, and none if there are none.
func inBatches[Item any](w *writes, items []Item, size int, call func([]Item) error) {
	for batch := range slices.Chunk(items, size) {
		w.when(true, func() error { return call(batch) })
	}
}

// settleLimit bounds each wait for AWS to finish making or removing something.
const settleLimit = 15 * time.Minute

// await waits for AWS to finish something.
func await(ctx context.Context, what string, done func() (bool, error)) error {
	ok, err := cloud.Wait(ctx, settleLimit, done)
	if !ok && err == nil {
		return fmt.Errorf("still waiting for %s after %s: run again to go on", what, settleLimit)
	}
	return err
}
