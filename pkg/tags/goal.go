package tags

import "github.com/samber/lo"

// A Goal says what a command makes of live tags. The zero Goal gives each resource the manifest's.
type Goal struct {
	// KeepOwner leaves each ledger's owner as it is.
	KeepOwner bool
	// LedgerOnly writes the direct target's ledger and where its record is, and no other tag.
	LedgerOnly bool
	// Drop lists keys to remove although no ledger lists them.
	Drop []string
}

// Wanted gives the tags for a resource that has the live ones.
type Wanted func(live Set) Set

// For returns the rule for resources that have an owner, and the desired tags in the manifest.
func (g Goal) For(desired Set, owner Owner) Wanted {
	if g.KeepOwner {
		desired = desired.WithLedger(owner)
	}
	return func(live Set) Set {
		if !g.LedgerOnly {
			return desired
		}
		// Whatever an earlier ledger lists stays listed, so that an update can still remove it.
		listed := live.Listed()
		return Merge(listed, lo.PickByKeys(desired, []string{HomeKey}), Set{LedgerKey: Merge(listed, desired).WithLedger(Direct)[LedgerKey]})
	}
}
