package oncely

import (
	"context"
	"math"
	"sync"
	"time"

	"oncely/internal/clock"
)

const (
	smallestBlock = 1000
	largestBlock  = 10_000_000
	blockWait     = 5 * time.Second
	blockLifetime = 10 * time.Second
)

// A block is the tickets First, First + Stride, and so on.
type block struct {
	First  ID    `json:"first"`
	Stride int64 `json:"stride"`
	Count  int64 `json:"count"`
}

// Tickets hands out the numbers of one counter, each at most once. Many goroutines can share one.
type Tickets struct {
	service *service
	counter string
	ctx     context.Context // It ends with Close.
	cancel  context.CancelFunc

	mu           sync.Mutex
	block, spare block
	used         int64         // how many tickets of block are given out
	began        time.Duration // when block came into use, on the monotonic clock
	fetching     bool
	trouble      trouble
	changed      signal
}

// OpenTickets gets a first block of a counter that `oncely counter init` has created.
// The url and the context are as for Open.
func OpenTickets(ctx context.Context, url, counter string, options ...Option) (*Tickets, error) {
	service, failure := newService(url, options)
	if failure != nil {
		return nil, failure
	}
	t := &Tickets{service: service, counter: counter}
	if failure := service.start(ctx, t.fetch(smallestBlock, &t.spare)); failure != nil {
		return nil, failure
	}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	return t, nil
}

// Next returns a new ticket. With none in hand, it waits up to 5 s for a block.
func (t *Tickets) Next() (ID, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.used == t.block.Count {
		if failure := t.awaitBlock(); failure != nil {
			return 0, failure
		}
	}
	ticket := t.block.First + ID(t.used*t.block.Stride)
	t.used++
	if 2*t.used >= t.block.Count && t.spare.Count == 0 && !t.fetching {
		t.prefetch()
	}
	return ticket, nil
}

// Batch returns count tickets, or none and an error. The count is at most 1,000,000.
// Nobody gets the tickets that a failed batch had taken.
func (t *Tickets) Batch(count int) ([]ID, error) { return batch(count, t.Next) }

// Close stops handing out tickets, and nobody gets those that were in hand. It returns nil.
func (t *Tickets) Close() error {
	t.update(func() {
		t.cancel()
		t.used = t.block.Count
	})
	return nil
}

func (t *Tickets) awaitBlock() *Error {
	for start := clock.Monotonic(); t.used == t.block.Count; {
		patience := blockWait - (clock.Monotonic() - start)
		switch {
		case t.ctx.Err() != nil:
			return closedError()
		case t.spare.Count > 0:
			t.block, t.spare, t.used, t.began = t.spare, block{}, 0, clock.Monotonic()
		case patience <= 0 || t.trouble.allRefused:
			return t.trouble.explain(CodeRegistryUnavailable, "the tickets in hand are used up")
		default:
			t.changed.wait(&t.mu, patience)
		}
	}
	return nil
}

// prefetch asks in the background for a block that should last for blockLifetime.
func (t *Tickets) prefetch() {
	rate := float64(t.used) / float64(clock.Monotonic()-t.began+1)
	count := int64(math.Min(rate*float64(blockLifetime), float64(lesser(4*t.block.Count, largestBlock))))
	t.fetching = true
	go func() {
		var b block
		failure := t.service.persist(t.ctx, t.fetch(greater(count, smallestBlock), &b), func(failed trouble) bool {
			t.update(func() { t.trouble = failed })
			return true
		})
		if failure == nil {
			t.update(func() { t.spare, t.fetching, t.trouble = b, false, trouble{} })
		}
	}()
}

// update makes a change under the lock, and wakes the callers that wait.
func (t *Tickets) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	t.changed.broadcast()
}

// fetch returns the attempt to read a new block into b.
func (t *Tickets) fetch(count int64, b *block) attempt {
	return func(ctx context.Context) *Error {
		*b = block{First: -1}
		members := map[string]any{"counter": t.counter, "count": count}
		if failure := t.service.post(ctx, "/v1/blocks", members, b); failure != nil {
			return failure
		}
		if b.First < 0 || b.Stride < 1 || b.Count < 1 || b.Count > largestBlock ||
			b.Count-1 > int64(math.MaxInt64-b.First)/b.Stride {
			return t.service.malformed()
		}
		return nil
	}
}
