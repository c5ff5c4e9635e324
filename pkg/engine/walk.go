package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
)

// A Runner carries out one operation, or all those that run together, and returns the error of each.
type Runner func(context.Context, []Operation) []error

type node struct {
	Operation
	// waiting counts the operations that must still end before this one.
	waiting               int
	dependents, followers []*node
	skipped               bool
	batch                 *batch
}

// A batch starts once each of its operations is ready or skipped.
type batch struct {
	waiting int
	ready   []*node
	errs    []error
}

// Walk starts each operation as soon as those before it allow. A failure skips only what comes After it.
// Once ctx ends nothing new starts, and Walk waits for what has. ended is called from one goroutine, and
// not for what was skipped or interrupted.
func Walk(ctx context.Context, operations []Operation, run Runner, ended func(Operation, error)) {
	results, running := make(chan *batch), 0
	var release func(n *node, ok bool)
	arrive := func(n *node) {
		b := n.batch
		if n.skipped {
			release(n, false)
		} else {
			b.ready = append(b.ready, n)
		}
		if b.waiting--; b.waiting == 0 && b.ready != nil && ctx.Err() == nil {
			running++
			go func() {
				b.errs = run(ctx, lists.Map(b.ready, func(n *node) Operation { return n.Operation }))
				results <- b
			}()
		}
	}
	release = func(n *node, ok bool) {
		for i, next := range slices.Concat(n.dependents, n.followers) {
			next.skipped = next.skipped || !ok && i < len(n.dependents)
			if next.waiting--; next.waiting == 0 {
				arrive(next)
			}
		}
	}
	for _, n := range lo.Filter(link(operations), func(n *node, _ int) bool { return n.waiting == 0 }) {
		arrive(n)
	}
	for ; running > 0; running-- {
		b := <-results
		for i, n := range b.ready {
			if err := b.errs[i]; ctx.Err() == nil || !errors.Is(err, ctx.Err()) {
				ended(n.Operation, err)
				release(n, err == nil)
			}
		}
	}
}

func link(operations []Operation) []*node {
	nodes := lists.Map(operations, func(o Operation) *node { return &node{Operation: o} })
	byStep := lo.KeyBy(nodes, func(n *node) Step { return n.Step })
	batches := map[[2]string]*batch{}
	for _, n := range nodes {
		for i, step := range slices.Concat(n.After, n.Follows) {
			switch before := byStep[step]; {
			case before == nil || before == n:
			case i < len(n.After):
				before.dependents, n.waiting = append(before.dependents, n), n.waiting+1
			default:
				before.followers, n.waiting = append(before.followers, n), n.waiting+1
			}
		}
		together := [2]string{string(n.Verb), n.Tagger}
		if n.Tagger == "" || batches[together] == nil {
			batches[together] = &batch{}
		}
		n.batch = batches[together]
		n.batch.waiting++
	}
	return nodes
}
