package state

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp"

	"github.com/upup/upup/internal/sandbox"
)

var (
	ownBucket = new("upup-" + sandbox.AccountID)
	lockKey   = new("c.example.com.lock")
	errDenied = &smithy.GenericAPIError{Code: "AccessDenied"}
)

func inBubble(t *testing.T, test func(t *testing.T, account *sandbox.Account, s Store)) {
	synctest.Test(t, func(t *testing.T) {
		account := sandbox.New()
		test(t, account, openIn(account, "", "us-east-1"))
	})
}

// onWrites puts a fault in place of each write, numbered from 1.
func onWrites(account *sandbox.Account, fault func(n int32, next func() error) error) {
	var writes atomic.Int32
	account.Intercept(func(call sandbox.Call, next func() error) error {
		if !call.Write {
			return next()
		}
		return fault(writes.Add(1), next)
	})
}

func wantCalls(t *testing.T, account *sandbox.Account, want map[string]int) {
	t.Helper()
	if diff := cmp.Diff(want, account.Calls()); diff != "" {
		t.Error(diff)
	}
	account.ResetCalls()
}

func TestCallsOfAnOrdinaryRun(t *testing.T) {
	inBubble(t, func(t *testing.T, account *sandbox.Account, s Store) {
		account.Intercept(func(call sandbox.Call, next func() error) error {
			if owner := reflect.ValueOf(call.Input).Elem().FieldByName("ExpectedBucketOwner"); owner.IsValid() && owner.IsNil() {
				t.Errorf("%s does not name the bucket's owner", call.Action)
			}
			return next()
		})
		must(s.Load(ctx))
		wantCalls(t, account, map[string]int{"sts:GetCallerIdentity": 1, "s3:GetObject": 1})
		if !strings.Contains(s.Pending(), *ownBucket) {
			t.Errorf("Pending is %q", s.Pending())
		}
		check(lockError(s))
		check(s.Save(ctx, &Record{Cluster: "c"}))
		account.ResetCalls()

		s = openIn(account, "", "us-east-1")
		record := must(s.Load(ctx))
		wantCalls(t, account, map[string]int{"sts:GetCallerIdentity": 1, "s3:GetObject": 1})
		if s.Pending() != "" {
			t.Errorf("Pending is still %q", s.Pending())
		}
		check(lockError(s))
		check(s.Save(ctx, record))
		wantCalls(t, account, map[string]int{"s3:GetObject": 1, "s3:PutObject": 1, "s3:DeleteObject": 1})
	})
}

func TestBucketIsFinishedByTheNextRun(t *testing.T) {
	for stopAt := int32(1); stopAt <= 5; stopAt++ {
		inBubble(t, func(t *testing.T, account *sandbox.Account, s Store) {
			onWrites(account, func(n int32, next func() error) error {
				if n >= stopAt {
					return errDenied
				}
				return next()
			})
			if err := lockError(s); !errors.Is(err, errDenied) {
				t.Fatalf("refusing write %d gives %v", stopAt, err)
			}
			account.Intercept(nil)
			check(lockError(openIn(account, "", "us-east-1")))
			client := s3.NewFromConfig(account.Config())
			block := must(client.GetPublicAccessBlock(ctx, &s3.GetPublicAccessBlockInput{Bucket: ownBucket})).PublicAccessBlockConfiguration
			versioning := must(client.GetBucketVersioning(ctx, &s3.GetBucketVersioningInput{Bucket: ownBucket})).Status
			if !*block.BlockPublicAcls || !*block.BlockPublicPolicy || versioning != "Enabled" {
				t.Errorf("after refusing write %d: %+v, versioning %q", stopAt, block, versioning)
			}
		})
	}
}

func TestEveryReplyMayBeLostOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, account *sandbox.Account, s Store) {
		onWrites(account, func(n int32, next func() error) error {
			if err := next(); err != nil || n%2 == 0 {
				return err
			}
			return sandbox.ErrLostReply
		})
		held, release := lock(s)
		check(s.Save(held, &Record{Region: "first"}))
		time.Sleep(time.Minute + 3*time.Second)
		check(held.Err())
		check(s.Save(held, &Record{Region: "second"}))
		check(s.Remove(held))
		check(release())
		check(lockError(openIn(account, "", "us-east-1")))
	})
}

func TestConflictsAreOutlasted(t *testing.T) {
	inBubble(t, func(t *testing.T, account *sandbox.Account, s Store) {
		onWrites(account, func(n int32, next func() error) error {
			if n%3 != 0 {
				return &smithy.GenericAPIError{Code: "ConditionalRequestConflict"}
			}
			return next()
		})
		if err := lockError(s); err != nil {
			t.Error(err)
		}
	})
}

func TestFailedLockLeavesNoLease(t *testing.T) {
	inBubble(t, func(t *testing.T, account *sandbox.Account, s Store) {
		check(lockError(s))
		onWrites(account, func(n int32, next func() error) error {
			if err := next(); n > 1 {
				return err
			}
			return errDenied
		})
		if err := lockError(s); !errors.Is(err, errDenied) {
			t.Errorf("got %v", err)
		}
		check(lockError(s))
	})
}

func TestBucketInAnotherRegion(t *testing.T) {
	account := sandbox.New()
	first := openIn(account, "", "eu-west-1")
	check(lockError(first))
	check(first.Save(ctx, &Record{Region: "eu-west-1"}))
	second := openIn(account, "", "us-east-1")
	if record := must(second.Load(ctx)); record == nil || record.Region != "eu-west-1" {
		t.Errorf("from another region, the record is %v", record)
	}
	check(lockError(second))
}

func TestExplicitBucket(t *testing.T) {
	account := sandbox.New()
	s := openIn(account, "s3://ours/teams/a/", "us-east-1")
	_, loadErr := s.Load(ctx)
	for _, err := range []error{loadErr, lockError(s)} {
		if err == nil || !strings.Contains(err.Error(), "create the bucket ours") {
			t.Errorf("with no bucket: %v", err)
		}
	}
	must(s3.NewFromConfig(account.Config()).CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new("ours")}))
	account.ResetCalls()
	check(lockError(s))
	wantCalls(t, account, map[string]int{"s3:PutObject": 1, "s3:DeleteObject": 1})
	if s.String() != "s3://ours/teams/a/c.example.com.json" {
		t.Errorf("the record is at %s", s)
	}
}

func TestFailedReadIsNotAbsence(t *testing.T) {
	inBubble(t, func(t *testing.T, account *sandbox.Account, s Store) {
		account.Intercept(func(sandbox.Call, func() error) error { return errDenied })
		if _, err := s.Load(ctx); !errors.Is(err, errDenied) {
			t.Errorf("got %v", err)
		}
	})
}

func TestCutOffHolderStopsBeforeItsLeaseIsTaken(t *testing.T) {
	inBubble(t, func(t *testing.T, account *sandbox.Account, s Store) {
		held, release := lock(s)
		start := time.Now()
		onWrites(account, func(int32, func() error) error { return errDenied })
		<-held.Done()
		if cause := context.Cause(held); time.Since(start) != trustedTerm || !errors.Is(cause, ErrLockLost) || !errors.Is(cause, errDenied) {
			t.Errorf("after %s: %v", time.Since(start), cause)
		}

		account.Intercept(nil)
		next := openIn(account, "", "us-east-1")
		refusal, ok := errors.AsType[*HeldError](lockError(next))
		if !ok || time.Since(start)+refusal.LapsesIn > 30*time.Second {
			t.Fatalf("got %v", refusal)
		}
		time.Sleep(refusal.LapsesIn)
		_, releaseNext := lock(next)
		defer func() { check(releaseNext()) }()
		check(release())
		if _, ok := errors.AsType[*HeldError](lockError(s)); !ok {
			t.Error("the old holder released the new one's lease")
		}
	})
}

func TestShortOutageKeepsTheLease(t *testing.T) {
	inBubble(t, func(t *testing.T, account *sandbox.Account, s Store) {
		held, release := lock(s)
		defer func() { check(release()) }()
		onWrites(account, func(int32, func() error) error { return errDenied })
		time.Sleep(trustedTerm - 3*time.Second)
		account.Intercept(nil)
		time.Sleep(time.Minute)
		if held.Err() != nil {
			t.Error(context.Cause(held))
		}
	})
}

func TestStalledHolderReadsTheClock(t *testing.T) {
	inBubble(t, func(t *testing.T, account *sandbox.Account, s Store) {
		held, release := lock(s)
		resume := make(chan struct{})
		onWrites(account, func(_ int32, next func() error) error {
			<-resume
			return next()
		})
		time.Sleep(trustedTerm)
		if held.Err() == nil || !errors.Is(context.Cause(held), ErrLockLost) {
			t.Errorf("with its renewer stalled: %v", context.Cause(held))
		}
		close(resume)
		check(release())
	})
}

func TestRemovedLockIsNoticed(t *testing.T) {
	inBubble(t, func(t *testing.T, account *sandbox.Account, s Store) {
		held, release := lock(s)
		defer func() { check(release()) }()
		must(s3.NewFromConfig(account.Config()).DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: ownBucket, Key: lockKey}))
		time.Sleep(renewEvery + time.Second)
		if cause := context.Cause(held); !errors.Is(cause, ErrLockLost) {
			t.Errorf("got %v", cause)
		}
	})
}

func TestUnreadableLockLapses(t *testing.T) {
	inBubble(t, func(t *testing.T, account *sandbox.Account, s Store) {
		check(lockError(s))
		must(s3.NewFromConfig(account.Config()).PutObject(ctx, &s3.PutObjectInput{Bucket: ownBucket, Key: lockKey, Body: strings.NewReader("?")}))
		if _, ok := errors.AsType[*HeldError](lockError(s)); !ok {
			t.Error("the lock was taken at once")
		}
		time.Sleep(leaseTerm)
		check(lockError(s))
	})
}
