package cloud

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"golang.org/x/sync/errgroup"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/tags"
)

const (
	// filterValues leaves room, within EC2's 200 values a call, for a second filter.
	filterValues = 190
	pageSize     = 1000
)

// A paginator is one of the SDK's.
type paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (*Page, error)
}

// all reads every page.
func all[Page, Options, Item any](ctx context.Context, pages paginator[Page, Options], items func(*Page) []Item) ([]Item, error) {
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

// each calls read for each value, side by side, and leaves out those that do not exist.
func each[Value, Item any](values []Value, read func(Value) (Item, error)) ([]Item, error) {
	return InBatches(values, 1, func(one []Value) ([]Item, error) {
		item, err := read(one[0])
		if IsGone(err) {
			return nil, nil
		}
		return []Item{item}, err
	})
}

// together runs the reads side by side, and returns the first error.
func together(reads ...func() error) error {
	var group errgroup.Group
	for _, read := range reads {
		group.Go(read)
	}
	return group.Wait()
}

var wildcards = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`)

// Filter matches the values literally.
func Filter(name string, values ...string) ec2types.Filter {
	return ec2types.Filter{Name: &name, Values: lists.Map(values, wildcards.Replace)}
}

// A lister lists one kind of EC2 resource.
type lister[Item any] func(context.Context, ...ec2types.Filter) ([]Item, error)

// where lists the items that match any of the values. Unlike asking by id, it does not fail on one that is gone.
func (list lister[Item]) where(ctx context.Context, filter string, values []string, also ...ec2types.Filter) ([]Item, error) {
	return InBatches(lists.Distinct(values), filterValues, func(batch []string) ([]Item, error) {
		return list(ctx, append(slices.Clip(also), Filter(filter, batch...))...)
	})
}

// complete adds to items those of the wanted that are not among them yet.
func (list lister[Item]) complete(ctx context.Context, items *[]Item, filter string, wanted []string, key func(Item) *string, also ...ec2types.Filter) error {
	more, err := list.where(ctx, filter, lists.Missing(wanted, *items, key), also...)
	*items = append(*items, more...)
	return err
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

// EC2Tags converts EC2's tags.
func EC2Tags(list []ec2types.Tag) tags.Set {
	return TagSet(list, func(t ec2types.Tag) (_, _ *string) { return t.Key, t.Value })
}

// IAMTags converts IAM's tags.
func IAMTags(list []iamtypes.Tag) tags.Set {
	return TagSet(list, func(t iamtypes.Tag) (_, _ *string) { return t.Key, t.Value })
}
