package state

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/sandbox"
	"github.com/upup/upup/pkg/cloud"
)

var ctx = context.Background()

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func openIn(account *sandbox.Account, location, region string) Store {
	return must(Open(ctx, location, "c.example.com", region, func(region string) *cloud.Clients { return cloud.Connect(account.Config(), region, false) }))
}

func lock(s Store) (context.Context, func() error) {
	held, release, err := s.Lock(ctx)
	check(err)
	return held, release
}

func lockError(s Store) error {
	_, release, err := s.Lock(ctx)
	if err == nil {
		return release()
	}
	return err
}

// eachStore runs a test on both sorts of store. Each call of open stands for another run.
func eachStore(t *testing.T, test func(t *testing.T, open func() Store)) {
	for name, location := range map[string]string{"s3": "", "folder": filepath.Join(t.TempDir(), "state")} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				account := sandbox.New()
				test(t, func() Store { return openIn(account, location, "us-east-1") })
			})
		})
	}
}

func TestSaveLoadRemove(t *testing.T) {
	eachStore(t, func(t *testing.T, open func() Store) {
		s := open()
		if record := must(s.Load(ctx)); record != nil {
			t.Fatalf("a new store holds %v", record)
		}
		check(s.Remove(ctx))
		held, release := lock(s)
		defer func() { check(release()) }()
		for _, region := range []string{"us-east-1", "eu-west-1"} {
			saved := &Record{Cluster: "c", Region: region, Stacks: map[string]int{"nodes": 2}}
			check(s.Save(held, saved))
			if diff := cmp.Diff(saved, must(open().Load(ctx))); diff != "" {
				t.Error(diff)
			}
		}
		check(s.Remove(held))
		if record := must(open().Load(ctx)); record != nil {
			t.Errorf("a removed record is still %v", record)
		}
	})
}

func TestWritesAreConditional(t *testing.T) {
	eachStore(t, func(t *testing.T, open func() Store) {
		winner := open()
		check(lockError(winner))
		for _, region := range []string{"first", "second"} {
			loser := open()
			must(loser.Load(ctx))
			check(winner.Save(ctx, &Record{Region: region}))
			for _, err := range []error{loser.Save(ctx, &Record{Region: "late"}), loser.Remove(ctx)} {
				if !errors.Is(err, ErrChanged) {
					t.Errorf("after the %s save: got %v, want ErrChanged", region, err)
				}
			}
		}
	})
}

func TestSecondRunIsToldTheHolder(t *testing.T) {
	eachStore(t, func(t *testing.T, open func() Store) {
		stopping, stop := context.WithCancel(ctx)
		held, release, err := open().Lock(stopping)
		check(err)
		time.Sleep(10*time.Minute + time.Second)
		check(held.Err())
		stop()
		time.Sleep(time.Minute)

		start := time.Now()
		refusal, ok := errors.AsType[*HeldError](lockError(open()))
		if !ok || refusal.Holder != thisProcess() || !strings.Contains(refusal.Error(), "for 11m1s") || time.Since(start) > 0 {
			t.Fatalf("got %v after %s", refusal, time.Since(start))
		}
		check(release())
		check(release())
		check(lockError(open()))
	})
}

func TestTenContenders(t *testing.T) {
	eachStore(t, func(t *testing.T, open func() Store) {
		var inside atomic.Int32
		var contenders sync.WaitGroup
		for i := range 10 {
			contenders.Go(func() {
				s := open()
				held, release, err := s.Lock(ctx)
				for ; err != nil; held, release, err = s.Lock(ctx) {
					if _, isHeld := errors.AsType[*HeldError](err); !isHeld {
						t.Error(err)
						return
					}
					time.Sleep(time.Second)
				}
				defer func() { check(release()) }()
				if inside.Add(1) > 1 {
					t.Error("two holders at once")
				}
				defer inside.Add(-1)
				record := must(s.Load(held))
				if record == nil {
					record = &Record{}
				}
				time.Sleep(40 * time.Second)
				record.Files = append(record.Files, string(rune('a'+i)))
				check(s.Save(held, record))
			})
		}
		contenders.Wait()
		if made := strings.Join(must(open().Load(ctx)).Files, ""); made != "abcdefghij" {
			t.Errorf("the record holds the writes of %q", made)
		}
	})
}

func TestFolderIsUntouchedByLoad(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	s := must(Open(ctx, dir, "../c", "us-east-1", nil))
	must(s.Load(ctx))
	if _, err := os.Stat(dir); err == nil {
		t.Error("Load made the folder")
	}
	check(s.Save(ctx, &Record{}))
	if filepath.Dir(s.String()) != dir {
		t.Errorf("the record is at %s, outside %s", s, dir)
	}
	check(os.WriteFile(s.String(), nil, 0o600))
	if _, err := s.Load(ctx); err == nil || !strings.Contains(err.Error(), s.String()) {
		t.Errorf("an emptied record gives %v", err)
	}
}

func TestBadLocations(t *testing.T) {
	for _, location := range []string{"s3://", "s3:///prefix", "gs://bucket"} {
		if _, err := Open(ctx, location, "c", "us-east-1", nil); err == nil {
			t.Errorf("%s was accepted", location)
		}
	}
}

func TestTheHistoryIsBoundedAndLosesNoWriter(t *testing.T) {
	eachStore(t, func(t *testing.T, open func() Store) {
		first, second := open(), open()
		check(lockError(first))
		for i := range MaxRuns + 5 {
			check(lo.Ternary(i%3 == 0, first, second).Log(ctx, Run{ID: strconv.Itoa(i), Changes: slices.Repeat([]string{strings.Repeat("x", 1000)}, 50)}))
		}
		check(first.Log(ctx, Run{ID: "50", Ended: true}))
		runs := must(open().History(ctx)).Runs
		if len(runs) != MaxRuns || runs[0].ID != "104" || runs[MaxRuns-1].ID != "5" || !runs[54].Ended || len(strings.Join(runs[0].Changes, "")) != 400*MaxListed {
			t.Errorf("%d runs, from %.100v", len(runs), runs[0])
		}
	})
}
