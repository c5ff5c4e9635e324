package engine

import (
	"context"
	"errors"
	"slices"
)

// A Step is one node of a walk. Keys in After that name no step are already satisfied.
type Step struct {
	Key   Key
	After []Key
	Run   func(context.Context) error
}

// A Failure is a step that returned an error.
type Failure struct {
	Key Key
	Err error
}

// An Outcome says what became of every step.
type Outcome struct {
	Done    []Key
	Failed  []Failure
	Skipped []Key
}

// OK reports whether every step was done.
func (o *Outcome) OK() bool { return len(o.Failed)+len(o.Skipped) == 0 }

// Add appends another walk's outcome.
func (o *Outcome) Add(other Outcome) {
	o.Done = append(o.Done, other.Done...)
	o.Failed = append(o.Failed, other.Failed...)
	o.Skipped = append(o.Skipped, other.Skipped...)
}

// Walk starts each step as soon as its own dependencies are done. A failure skips
// only its dependents. Once ctx ends nothing new starts, and Walk waits for what has.
// finished is called from one goroutine.
func Walk(ctx context.Context, steps []Step, finished func(Key, error)) Outcome {
	index := make(map[Key]int, len(steps))
	for i, step := range steps {
		index[step.Key] = i
	}
	waiting := make([]int, len(steps))
	dependents := make([][]int, len(steps))
	for i, step := range steps {
		for _, key := range step.After {
			if j, ok := index[key]; ok && j != i {
				waiting[i]++
				dependents[j] = append(dependents[j], i)
			}
		}
	}

	type result struct {
		step int
		err  error
	}
	results := make(chan result)
	running := 0
	startIfReady := func(i int) {
		if waiting[i] == 0 && ctx.Err() == nil {
			running++
			go func() { results <- result{i, steps[i].Run(ctx)} }()
		}
	}
	for i := range steps {
		startIfReady(i)
	}

	var outcome Outcome
	ended := make([]bool, len(steps))
	for ; running > 0; running-- {
		r := <-results
		if r.err != nil && ctx.Err() != nil && errors.Is(r.err, ctx.Err()) {
			continue
		}
		key := steps[r.step].Key
		ended[r.step] = true
		finished(key, r.err)
		if r.err != nil {
			outcome.Failed = append(outcome.Failed, Failure{key, r.err})
			continue
		}
		outcome.Done = append(outcome.Done, key)
		for _, i := range dependents[r.step] {
			waiting[i]--
			startIfReady(i)
		}
	}
	for i, step := range steps {
		if !ended[i] {
			outcome.Skipped = append(outcome.Skipped, step.Key)
		}
	}
	slices.SortFunc(outcome.Failed, func(a, b Failure) int { return a.Key.Compare(b.Key) })
	return outcome
}
