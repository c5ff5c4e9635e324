package tags

import (
	"strconv"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
)

// Ledgers are stored in users' accounts, so this value may never change.
func TestTheLedgersFormat(t *testing.T) {
	if got, want := (Set{"team": "a", "Name": "b"}).WithLedger(Direct)[LedgerKey], "direct:nGJgSzSL6i"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	full := Set{}
	for i := range MaxCount - 1 {
		full[strconv.Itoa(i)] = ""
	}
	if fault := (Rules{PlainText: true}).Fault(LedgerKey, full.WithLedger(Terraform)[LedgerKey]); fault != "" {
		t.Errorf("the fullest ledger %s", fault)
	}
}

func TestCompareRemovesOnlyWhatIsOurs(t *testing.T) {
	live := Merge(Set{"kept": "1", "changed": "1", "left": "1", "aws:ours": "1"}.WithLedger(Direct), Set{"foreign": "1", "dropped": "1"})
	desired := Set{"kept": "1", "changed": "2", "new": ""}.WithLedger(Direct)
	put := Set{"changed": "2", "new": "", LedgerKey: desired[LedgerKey]}
	if diff := gocmp.Diff(Diff{[]string{"dropped", "left"}, put}, Compare(live, desired, []string{"dropped", "aws:ours", "absent"})); diff != "" {
		t.Error(diff)
	}
	for _, ledger := range []string{"", "direct", live[LedgerKey] + "x"} {
		if removed := Compare(Merge(live, Set{LedgerKey: ledger}), desired, nil).Remove; removed != nil {
			t.Errorf("the ledger %q removes %v", ledger, removed)
		}
	}
}

func FuzzLedger(f *testing.F) {
	f.Add("direct:AAAAABBBBB", "team", "cost")
	f.Add(":", "", "aws:x")
	f.Fuzz(func(t *testing.T, ledger, theirs, ours string) {
		live, desired := Set{theirs: "x", LedgerKey: ledger}, Set{ours: "y"}.WithLedger(Direct)
		result := Compare(live, desired, nil).Apply(live)
		if !Compare(result, desired, nil).IsEmpty() || result.Owner() != Direct || ours != LedgerKey && ours != HomeKey && !result.Lists(ours) {
			t.Errorf("%q does not converge: %q", live, result)
		}
		if _, stays := result[theirs]; !stays && !live.Lists(theirs) {
			t.Errorf("%q was removed, and %q does not list it", theirs, ledger)
		}
	})
}
