package tasks

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"

	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
)

// Remember encodes the tasks for a file target's record.
func (s *Set) Remember() ([]engine.Remembered, error) {
	all := s.All()
	list, errs := make([]engine.Remembered, len(all)), make([]error, len(all))
	inTurns(len(all), runtime.GOMAXPROCS(0), func(i int) {
		list[i].Key, list[i].AddressedAs = KeyOf(all[i]), s.addressedAs[KeyOf(all[i])]
		list[i].Task, errs[i] = all[i].Kind().behaviour.encode(all[i])
	})
	slices.SortFunc(list, func(a, b engine.Remembered) int { return a.Compare(b.Key) })
	return list, errors.Join(errs...)
}

// Recall is NewSurvey for a file target, which takes its last output for what is live. Each task there has its key for an id.
func Recall(desired *Set, last []engine.Remembered, target tags.Owner) (*Survey, error) {
	live := &Live{Desired: desired, Output: target}
	byKind := lo.GroupBy(last, func(r engine.Remembered) string { return r.Kind })
	var errs []error
	for _, name := range lo.Without(lo.Keys(byKind), lists.Map(desired.kinds, func(k *Kind) string { return k.Name })...) {
		errs = append(errs, fmt.Errorf("this program has no kind %s", name))
	}
	live.find = func(kind *Kind) []Found[Resource] {
		list := byKind[kind.Name]
		decoded, faults := make([]Resource, len(list)), make([]error, len(list))
		inTurns(len(list), runtime.GOMAXPROCS(0), func(i int) { decoded[i], faults[i] = kind.behaviour.decode(list[i].Task) })
		errs = append(errs, faults...)
		return lo.FilterMap(list, func(r engine.Remembered, i int) (Found[Resource], bool) {
			task := edited(decoded[i], func(v reflect.Value) { rewriteRefs(v, live.renamed) })
			return Found[Resource]{task, Facts{ID: r.String(), AddressedAs: cmp.Or(r.AddressedAs, r.Name)}}, faults[i] == nil
		})
	}
	survey, err := live.survey(nil)
	if damage := errors.Join(errs...); damage != nil {
		return nil, fmt.Errorf("the record's tasks cannot be read (%w): restore an earlier version of it", damage)
	}
	return survey, err
}

// renamed turns a reference in the last output into one to the task that has taken its place.
func (l *Live) renamed(ref engine.Ref) engine.Ref {
	if !ref.IsTask() {
		return ref
	}
	l.matchKind(ref.Key.Kind)
	return engine.Ref{Key: cmp.Or(l.Names[ref.Key.String()], ref.Key)}
}

// edited returns a copy of a task that edit has changed. The copy shares what the task points to.
func edited(task Resource, edit func(reflect.Value)) Resource {
	copied := reflect.New(reflect.TypeOf(task)).Elem()
	copied.Set(reflect.ValueOf(task))
	edit(copied)
	return copied.Interface().(Resource)
}

func withMeta(task Resource, meta Meta) Resource {
	return edited(task, func(v reflect.Value) { v.FieldByName("Meta").Set(reflect.ValueOf(meta)) })
}

func rewriteRefs(v reflect.Value, rewrite func(engine.Ref) engine.Ref) {
	switch {
	case !v.CanSet():
	case v.Type() == reflect.TypeFor[engine.Ref]():
		v.Set(reflect.ValueOf(rewrite(v.Interface().(engine.Ref))))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			rewriteRefs(v.Field(i), rewrite)
		}
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			rewriteRefs(v.Index(i), rewrite)
		}
	case v.Kind() == reflect.Pointer:
		rewriteRefs(v.Elem(), rewrite)
	}
}

// Sides returns the tasks that an import renders, and each one's resource as it is now, in the shape of a last output.
func (s *Survey) Sides() (desired, actual *Set) {
	desired, actual = s.Desired.emptied(), s.Desired.emptied()
	for _, m := range s.Matches {
		if m.Desired == nil {
			continue
		}
		if desired.Add(m.Desired); m.Actual != nil {
			actual.Add(lo.Ternary(len(m.Fields) == 0, m.Desired, withMeta(m.Actual, m.Desired.Common())))
		}
	}
	return desired, actual
}

func (s *Set) emptied() *Set {
	empty := NewSet(s.Cluster, s.kinds)
	empty.Outputs = s.Outputs
	return empty
}

// NextOutput returns the tasks of a recalled survey but the dropped ones, each at the address that it has had.
// What is no resource stays only while something refers to it.
func (s *Survey) NextOutput(dropped map[engine.Key]bool) *Set {
	stays, taken := map[engine.Key]bool{}, map[engine.Key]bool{}
	var keep func(m *Match)
	keep = func(m *Match) {
		if stays[m.Key] {
			return
		}
		stays[m.Key], taken[engine.Key{Kind: m.Key.Kind, Name: m.AddressedAs}] = true, true
		for _, ref := range cmp.Or(m.Desired, m.Actual).Fields().Refs() {
			if below := s.Match(ref.Key); below != nil {
				keep(below)
			}
		}
	}
	for _, m := range s.Matches {
		if !dropped[m.Key] && (!m.Left || m.IsOwned()) {
			keep(m)
		}
	}

	next := s.Desired.emptied()
	for _, m := range s.Matches {
		if !stays[m.Key] {
			continue
		}
		task := cmp.Or(m.Desired, m.Actual)
		meta := task.Common()
		meta.Name, meta.After = m.Key.Name, lo.Filter(meta.After, func(ref engine.Ref, _ int) bool { return stays[ref.Key] })
		next.Add(withMeta(task, meta))

		address := engine.Key{Kind: m.Key.Kind, Name: cmp.Or(m.AddressedAs, m.Key.Name)}
		for n := 2; m.Actual == nil && taken[address]; n++ {
			address.Name = fmt.Sprint(m.Key.Name, "-", n)
		}
		if taken[address] = true; address != m.Key {
			next.addressedAs[m.Key] = address.Name
		}
	}
	return next
}
