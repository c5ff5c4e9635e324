package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
)

// fewVariants is the most ways in which changes of one kind may differ and still be shown one way at a time.
const fewVariants = 8

// An entry is a change with its fields in words.
type entry struct {
	engine.Change
	fields []string
}

// fold writes identical changes once.
func fold(changes []engine.Change) []line {
	entries := lists.Map(changes, func(c engine.Change) entry { return entry{c, describe(c)} })
	lines := slices.Concat(sharedTags(entries, engine.Create), sharedTags(entries, engine.Update))
	for _, ofKind := range lo.PartitionBy(entries, func(e entry) string { return e.Kind + string(e.Action) + string(e.Effect) }) {
		variants := lo.PartitionBy(ofKind, func(e entry) string { return strings.Join(e.fields, "\n") })
		switch {
		case ofKind[0].Itemized && len(ofKind) <= maxItemized:
			for _, e := range ofKind {
				lines = append(lines, heading([]entry{e}))
			}
		case len(variants) > fewVariants:
			lines = append(append(lines, heading(ofKind)), byField(ofKind)...)
		default:
			for _, alike := range variants {
				lines = append(lines, heading(alike))
				lines = append(lines, lists.Map(alike[0].fields, detail)...)
			}
		}
	}
	return lines
}

// sharedTags takes out of the entries the tag changes that all of them with any have, and returns those once.
func sharedTags(entries []entry, action engine.Action) []line {
	isTag := func(text string) bool { return strings.HasPrefix(text, "tags.") }
	var tagged []*entry
	for i, e := range entries {
		if e.Action == action && slices.ContainsFunc(e.fields, isTag) {
			tagged = append(tagged, &entries[i])
		}
	}
	if len(lo.PartitionBy(tagged, func(e *entry) string { return e.Kind })) <= 3 {
		return nil
	}
	shared := slices.DeleteFunc(slices.Clone(tagged[0].fields), func(text string) bool {
		return !isTag(text) || slices.ContainsFunc(tagged, func(e *entry) bool { return !slices.Contains(e.fields, text) })
	})
	if len(shared) == 0 {
		return nil
	}
	for _, e := range tagged {
		e.fields = slices.DeleteFunc(e.fields, func(text string) bool { return slices.Contains(shared, text) })
	}
	title := fmt.Sprintf("On %d of the %d below:", len(tagged), len(entries))
	if len(tagged) == len(entries) {
		title = "On each of those below:"
	}
	return append([]line{{marks[action], title}}, lists.Map(shared, detail)...)
}

// maxItemized is the most changes of one kind that each have a line of their own.
const maxItemized = 1000

func detail(text string) line { return line{' ', "    " + safeLine(text)} }

func names(entries []entry) string {
	list := lists.Map(entries, func(e entry) string { return e.Name })
	if entries[0].Action == engine.Delete { // Nothing is deleted unseen.
		return strings.Join(list, ", ")
	}
	return lists.Few(list)
}

func heading(entries []entry) line {
	first := entries[0]
	text := first.Kind + " " + names(entries)
	if first.InWords != "" && len(entries) == 1 {
		text = first.Kind + " " + first.InWords
	}
	terminates := 0
	for _, e := range entries {
		terminates += e.Terminates
	}
	switch first.Effect {
	case engine.NeedsRoll:
		text += " (needs-roll)"
	case engine.Disrupts:
		text += " (disrupts " + Count(lo.Max(lists.Map(entries, func(e entry) int { return e.Disrupts })), "machine") + ")"
	case engine.Terminates:
		text += " (terminates " + Count(terminates, "machine") + ")"
	}
	return line{marks[first.Action], safeLine(text)}
}

// byField writes each distinct field change once, with the resources that have it unless all do.
// For new resources it only counts the values of a field that has many.
func byField(entries []entry) []line {
	type use struct {
		text  string
		entry entry
	}
	var uses []use
	for _, e := range entries {
		uses = append(uses, lists.Map(e.fields, func(text string) use { return use{text, e} })...)
	}
	pathOf := func(u use) string {
		path, _, _ := strings.Cut(u.text, ": ")
		return path
	}
	var lines []line
	for _, ofPath := range lo.PartitionBy(uses, pathOf) {
		values := lo.PartitionBy(ofPath, func(u use) string { return u.text })
		if entries[0].Action == engine.Create && len(values) > 1 {
			lines = append(lines, detail(fmt.Sprintf("%s: %d different values", pathOf(ofPath[0]), len(values))))
			continue
		}
		for _, alike := range values {
			text := alike[0].text
			if len(alike) < len(entries) {
				text += "  (" + names(lists.Map(alike, func(u use) entry { return u.entry })) + ")"
			}
			lines = append(lines, detail(text))
		}
	}
	return lines
}

// describe leaves out what a reader can take for granted: the ledger, a template's second copy
// of its tags, and a new resource's zero values and system tags. The JSON form has them all.
func describe(c engine.Change) []string {
	var shown, ledger []string
	inTags := map[string]string{}
	for _, f := range c.Fields {
		if key, ok := strings.CutPrefix(f.Path, "tags."); ok {
			inTags[key] = value(f.Old) + value(f.New)
		}
	}
	for _, f := range c.Fields {
		prefix, key, _ := strings.Cut(f.Path, ".")
		isTag := prefix == "tags" || prefix == "launchTags"
		switch {
		case prefix == "launchTags" && inTags[key] == value(f.Old)+value(f.New):
		case f.Detail && strings.Contains(lo.FromPtr(f.Old)+lo.FromPtr(f.New), "\n"):
			shown = append(shown, lineDiff(f)...)
		case c.Action == engine.Update && slices.ContainsFunc(c.Fields, func(d engine.FieldChange) bool { return d.Detail && strings.HasPrefix(d.Path, f.Path+".") }):
		case c.Action == engine.Create:
			if isTag && !tags.IsSystem(key) && !strings.Contains(key, "/node-template/") || !isTag && isNoteworthy(f) {
				shown = append(shown, f.Path+": "+value(f.New))
			}
		case isTag && key == tags.LedgerKey:
			ledger = append(ledger, f.Path+": "+owner(f.Old)+" -> "+owner(f.New))
		default:
			shown = append(shown, f.Path+": "+value(f.Old)+" -> "+value(f.New))
		}
	}
	if shown == nil {
		return ledger
	}
	return shown
}

// lineDiff shows a change to a text of several lines. Each line is numbered, so that folding keeps them all in order.
func lineDiff(f engine.FieldChange) []string {
	const header = 2
	lines := strings.Split(strings.TrimSuffix(udiff.Unified("", "", lo.FromPtr(f.Old), lo.FromPtr(f.New)), "\n"), "\n")
	return lo.Map(lo.Drop(lines, header), func(text string, i int) string { return fmt.Sprintf("%s %3d: %s", f.Path, i+1, text) })
}

// isNoteworthy reports whether a new resource's field is worth a line. A zero is only where it is a choice.
func isNoteworthy(f engine.FieldChange) bool {
	isChoice := slices.Contains([]string{"minSize", "maxSize", "mixedInstancesPolicy.onDemandAboveBase"}, f.Path) || strings.HasSuffix(f.Path, "deleteOnTermination")
	return isChoice || *f.New != "false" && *f.New != "0" && f.Path != "launchTemplateVersion"
}

func value(text *string) string {
	switch {
	case text == nil:
		return "(none)"
	case *text == "" || *text == "(none)" || strings.TrimSpace(*text) != *text || strings.Contains(*text, " -> "):
		return strconv.Quote(*text)
	}
	return *text
}

// owner shortens a ledger to its owner.
func owner(ledger *string) string {
	if ledger == nil {
		return value(nil)
	}
	return string(tags.Set{tags.LedgerKey: *ledger}.Owner()) + ":…"
}
