package integration

import (
	"maps"
	"slices"
	"strings"
)

// A verb is what an edit does to a field, or to a list.
type verb string

const (
	setField    verb = "set"
	changeField verb = "change"
	removeField verb = "remove"
	addItem     verb = "add to"
	removeItem  verb = "remove from"
	renameItem  verb = "rename in"
	reorder     verb = "reorder"
	// compound is a story of several steps, which counts towards no field's coverage.
	compound verb = "compound"
)

var listVerbs = []verb{addItem, removeItem, renameItem, reorder}

// An edit is one change to a base's manifests.
type edit struct {
	name  string
	verb  verb
	path  string
	steps []func(tree)
	// isInvalid says that the result is no valid manifest, whatever came before it.
	isInvalid bool
}

type edits []edit

func (e edit) of(base tree) tree {
	edited := base.clone()
	for _, step := range e.steps {
		step(edited)
	}
	return edited
}

func editAt(v verb, path string, change func(old any) any) edit {
	step := func(t tree) {
		t.rewrite(path, func(old any) any {
			if (old == nil) != (v == setField) {
				panic("cannot " + string(v) + " " + path + " in this base")
			}
			return change(old)
		})
	}
	return edit{name: string(v) + " " + path, verb: v, path: path, steps: []func(tree){step}}
}

func becomes(value string) func(any) any { return func(any) any { return parseValue(value) } }

// sets gives a value to a field that the base lacks.
func sets(path, value string) edits { return edits{editAt(setField, path, becomes(value))} }

// removes takes a field of the base away.
func removes(path string) edits { return edits{editAt(removeField, path, becomes("null"))} }

// varies is two edits of a field of the base: one changes it, and one removes it.
func varies(path, value string) edits {
	return append(removes(path), editAt(changeField, path, becomes(value)))
}

// variesRequired is varies for a field that the base cannot do without.
func variesRequired(path, value string) edits { return varies(path, value).invalid(removeField) }

// variesList is four edits of a list. One adds an item in front, so that every index moves, one removes the last item,
// one renames it, and one reverses the list. A renamed section keeps the keys that renamed does not give.
func variesList(path, added, renamed string) edits {
	on := func(v verb, change func([]any) []any) edit {
		return editAt(v, path, func(old any) any { return change(old.([]any)) })
	}
	return edits{
		on(addItem, func(list []any) []any { return slices.Insert(list, 0, parseValue(added)) }),
		on(removeItem, func(list []any) []any { return list[:len(list)-1] }),
		on(renameItem, func(list []any) []any {
			if section, isSection := list[len(list)-1].(map[string]any); isSection {
				maps.Copy(section, parseValue(renamed).(map[string]any))
			} else {
				list[len(list)-1] = parseValue(renamed)
			}
			return list
		}),
		on(reorder, func(list []any) []any {
			slices.Reverse(list)
			return list
		}),
	}
}

// variesValues is variesList for a list of plain values, which is also a field to remove.
func variesValues(path, added, renamed string) edits {
	return append(variesList(path, added, renamed), removes(path)...)
}

// story is one edit made of assignments, each "PATH = VALUE". The value null removes.
func story(name string, assignments ...string) edits {
	return edits{{name: name, verb: compound}}.with(assignments...)
}

// renamesGroup moves a group's spec to another name.
func renamesGroup(from, to string) edits {
	move := func(t tree) {
		t[to] = t[from]
		delete(t, from)
	}
	return edits{{name: "rename the group " + from, verb: compound, steps: []func(tree){move}}}
}

// with adds the assignments that the edits need in order to be valid. Removals are left as they are.
func (list edits) with(assignments ...string) edits {
	for i, e := range list {
		if e.verb == removeField {
			continue
		}
		for _, assignment := range assignments {
			path, value, _ := strings.Cut(assignment, " = ")
			list[i].steps = append(list[i].steps, func(t tree) { t.rewrite(path, becomes(value)) })
		}
	}
	return list
}

// invalid marks the edits that have one of the verbs.
func (list edits) invalid(verbs ...verb) edits {
	for i, e := range list {
		list[i].isInvalid = e.isInvalid || slices.Contains(verbs, e.verb)
	}
	return list
}
