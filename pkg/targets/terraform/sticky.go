package terraform

import (
	"strconv"

	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
)

// A stickyArgument is one that the provider keeps when it is omitted, and has no clearing value for.
type stickyArgument struct {
	part engine.OwnedPart
	task engine.Key
	set  bool
}

// Sticky notes whether a task sets such an argument, at a place among its blocks.
func (f *File) Sticky(task engine.Key, argument string, place int, set bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sticky = append(f.sticky, stickyArgument{engine.OwnedPart{Kind: argument, Parent: task.Name, Name: strconv.Itoa(place)}, task, set})
}

// Stuck compares the sticky arguments with those that the last output set. It returns
// those set now, and the addresses of the resources that must be replaced to lose one.
func (f *File) Stuck(before []engine.OwnedPart) (now []engine.OwnedPart, replace []string) {
	was := lo.Keyify(before)
	for _, s := range f.sticky {
		if s.set {
			now = append(now, s.part)
		} else if lo.HasKey(was, s.part) {
			replace = append(replace, f.addresses[s.task].String())
		}
	}
	return now, lists.Distinct(replace)
}
