package cloud

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// inFlight bounds the calls under way on one bucket, and so the calls wasted when it turns out to be empty.
	inFlight = 10
	// headroom is the part of each burst that is left to the account's other users.
	headroom = 3
	// unknownRate is where pacing starts for a bucket that throttles and has no published limit.
	unknownRate = 10
)

// A pacer mirrors the account's request buckets, so that calls wait here instead of being throttled there.
type pacer struct {
	// paced is false where only a throttled call starts the pacing.
	paced   bool
	mu      sync.Mutex
	buckets map[string]*bucket
}

func limitOf(act action) (name string, burst int, refill rate.Limit) {
	if of := act.service.Limit; of != nil {
		limit := of(act.name)
		return limit.Bucket, limit.Burst, rate.Limit(limit.Refill)
	}
	return act.String(), 0, unknownRate
}

func (p *pacer) bucket(act action) *bucket {
	name, burst, refill := limitOf(act)
	p.mu.Lock()
	defer p.mu.Unlock()
	b := p.buckets[name]
	if b == nil {
		b = &bucket{slots: make(chan struct{}, inFlight), refill: refill, limiter: rate.NewLimiter(rate.Inf, 1)}
		if p.paced && burst > 0 {
			b.limiter = rate.NewLimiter(refill, burst-headroom)
		}
		p.buckets[name] = b
	}
	return b
}

type bucket struct {
	slots   chan struct{}
	refill  rate.Limit
	limiter *rate.Limiter

	mu     sync.Mutex
	slowed time.Time
}

func (b *bucket) acquire(ctx context.Context) error {
	select {
	case b.slots <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	err := b.limiter.Wait(ctx)
	if err == nil {
		err = ctx.Err() // A lease may have run out during the wait.
	}
	if err != nil {
		b.release()
	}
	return err
}

func (b *bucket) release() { <-b.slots }

// slowDown gives up the burst at the first throttle, and a fifth of the rate for each later spell of them.
func (b *bucket) slowDown() {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.slowed.IsZero():
		b.limiter.SetBurst(1)
		b.limiter.SetLimit(b.refill)
	case time.Since(b.slowed) > 2*time.Second:
		b.limiter.SetLimit(max(b.limiter.Limit()*0.8, b.refill/4))
	default:
		return
	}
	b.slowed = time.Now()
}
