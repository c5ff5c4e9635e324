package cloud

import (
	"context"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/sync/errgroup"

	"github.com/upup/upup/pkg/tags"
)

// A paginator is one of the SDK's.
type paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (*Page, error)
}

// All reads every page.
func All[Page, Options, Item any](ctx context.Context, pages paginator[Page, Options], items func(*Page) []Item) ([]Item, error) {
	var list []Item
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		list = append(list, items(page)...)
	}
	return list, nil
}

// InBatches calls read for each batch of values, side by side, and joins the results in order.
func InBatches[Value, Item any](values []Value, size int, read func([]Value) ([]Item, error)) ([]Item, error) {
	batches := slices.Collect(slices.Chunk(values, size))
	results := make([][]Item, len(batches))
	var group errgroup.Group
	for i, batch := range batches {
		group.Go(func() (err error) {
			results[i], err = read(batch)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(results...), err
}

// Each calls read for each value, side by side, and leaves out those that do not exist.
func Each[Value, Item any](values []Value, read func(Value) (Item, error)) ([]Item, error) {
	return InBatches(values, 1, func(one []Value) ([]Item, error) {
		item, err := read(one[0])
		if IsGone(err) {
			return nil, nil
		}
		return []Item{item}, err
	})
}

// Together runs the reads side by side, and returns the first error.
func Together(reads ...func() error) error {
	var group errgroup.Group
	for _, read := range reads {
		group.Go(read)
	}
	return group.Wait()
}

// TagSet converts some service's tags.
func TagSet[Tag any](list []Tag, pair func(Tag) (key, value *string)) tags.Set {
	set := make(tags.Set, len(list))
	for _, tag := range list {
		key, value := pair(tag)
		set[aws.ToString(key)] = aws.ToString(value)
	}
	return set
}

// Into returns a read for Together that stores its result.
func Into[T any](result *T, read func() (T, error)) func() error {
	return func() (err error) {
		*result, err = read()
		return err
	}
}

// Once is sync.OnceValues for work that waits on AWS. Its callers block on a channel, which a simulated clock can see past.
func Once[T any](work func() (T, error)) func() (T, error) {
	turn, once := make(chan struct{}, 1), sync.OnceValues(work)
	return func() (T, error) {
		turn <- struct{}{}
		defer func() { <-turn }()
		return once()
	}
}
