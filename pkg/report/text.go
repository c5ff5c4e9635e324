// Package report puts plans and outcomes into words. Whatever came from a user or an account is made safe for a terminal here.
package report

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/fatih/color"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/machines"
	"github.com/upup/upup/pkg/plan"
)

// Safe returns text with every character that a terminal would act on written as an escape. Line ends stay.
func Safe(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if r == '\n' || unicode.IsGraphic(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}

// safeLine is Safe for text that must stay on its line.
func safeLine(text string) string { return strings.ReplaceAll(Safe(text), "\n", `\n`) }

// Count returns a number with its noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// A line is one line of a plan. Its mark is +, ~, - or a space.
type line struct {
	mark byte
	text string
}

func (l line) String() string { return strings.TrimRight(string(l.mark)+" "+l.text, " ") }

var (
	marks   = map[engine.Action]byte{engine.Create: '+', engine.Update: '~', engine.Delete: '-'}
	colours = map[byte]color.Attribute{'+': color.FgGreen, '~': color.FgYellow, '-': color.FgRed}
)

// Leavings writes what a file target's render drops and keeps, of all that the manifest has no more.
func Leavings(w io.Writer, p *plan.Plan) {
	leaving := lo.Filter(p.Changes, func(c engine.Change, _ int) bool { return c.Action == engine.Delete })
	for _, l := range body(&plan.Plan{Plan: engine.Plan{Changes: leaving}, Orphans: p.Orphans, Deferred: p.Deferred, Kept: p.Kept}) {
		fmt.Fprintln(w, l)
	}
}

// Text writes a plan for a person.
func Text(w io.Writer, p *plan.Plan, coloured bool) {
	for _, l := range body(p) {
		text := l.String()
		if attribute, ok := colours[l.mark]; ok && coloured {
			paint := color.New(attribute)
			paint.EnableColor()
			text = paint.Sprint(text)
		}
		fmt.Fprintln(w, text)
	}
	for _, text := range summary(p) {
		fmt.Fprintln(w, text)
	}
}

var backticks = regexp.MustCompile("`{3,}")

// Markdown writes a plan for a pull request. All that a user wrote stands inside a code fence.
func Markdown(w io.Writer, p *plan.Plan) {
	fmt.Fprintf(w, "### upup: %s\n\n", p.Cluster)
	for _, text := range summary(p) {
		fmt.Fprintf(w, "%s\n\n", text)
	}
	var text strings.Builder
	for _, l := range body(p) {
		// In a diff, ! marks a changed line.
		fmt.Fprintln(&text, strings.TrimRight(strings.Replace(string(l.mark), "~", "!", 1)+" "+l.text, " "))
	}
	for _, notice := range p.Notices {
		fmt.Fprintln(&text, "# notice:", safeLine(notice))
	}
	if text.Len() == 0 {
		return
	}
	fence := "```"
	for _, run := range backticks.FindAllString(text.String(), -1) {
		fence = max(fence, run+"`")
	}
	fmt.Fprintf(w, "%sdiff\n%s\n%[1]s\n", fence, strings.TrimRight(text.String(), "\n"))
}

func body(p *plan.Plan) []line {
	lines := fold(p.Changes)
	section := func(title string, items []line) {
		if len(items) > 0 {
			if len(lines) > 0 {
				lines = append(lines, line{' ', ""})
			}
			lines = append(append(lines, line{' ', title}), items...)
		}
	}
	section("Where the account differs from the manifest, which the next update will mend:", fold(p.Differences))
	section("No longer in the manifest, and still there; --prune deletes them:", byKind(lists.Map(p.Orphans, func(key engine.Key) plan.Kept { return plan.Kept{Key: key} })))
	section("Not made until --prune:", byKind(p.Deferred))
	section("Stays:", byKind(p.Kept))
	section("In the way:", lists.Map(p.Blockers, func(b plan.Blocker) line { return line{' ', "  " + safeLine(b.User+" uses "+lists.Few(b.Uses))} }))
	if len(lines) > 0 {
		lines = append(lines, line{' ', ""})
	}
	return lines
}

func byKind(kept []plan.Kept) []line {
	return lists.Map(lo.PartitionBy(kept, func(k plan.Kept) string { return k.Kind + k.Reason }), func(alike []plan.Kept) line {
		text := alike[0].Kind + " " + lists.Few(lists.Map(alike, func(k plan.Kept) string { return k.Name }))
		if alike[0].Reason != "" {
			text += ": " + alike[0].Reason
		}
		return line{' ', "  " + safeLine(text)}
	})
}

func summary(p *plan.Plan) []string {
	counts, terminates := map[engine.Action]int{}, 0
	for _, change := range p.Changes {
		if terminates += change.Terminates; change.Kind != machines.Kind {
			counts[change.Action]++
		}
	}
	lines := []string{fmt.Sprintf("Plan for %s: %d to create, %d to update, %d to delete.", p.Cluster, counts[engine.Create], counts[engine.Update], counts[engine.Delete])}
	if p.IsEmpty() {
		lines[0] = fmt.Sprintf("No changes for %s.", p.Cluster)
	}
	m := p.Machines
	stale := m.ToReplace != nil && *m.ToReplace > 0
	switch {
	case m.Instances+m.Volumes+m.Interfaces > 0 || counts[engine.Update] > 0 && m.ToReplace != nil:
		text := fmt.Sprintf("%s, %s, %s retagged", Count(m.Instances, "instance"), Count(m.Volumes, "volume"), Count(m.Interfaces, "interface"))
		if m.ToReplace != nil {
			text += fmt.Sprintf("; %d to replace", *m.ToReplace)
		}
		lines = append(lines, text+".")
	case stale:
		lines = append(lines, Count(*m.ToReplace, "machine")+" to replace.")
	}
	if stale {
		lines[len(lines)-1] += " `upup rolling-update cluster` replaces them."
	}
	if slices.ContainsFunc(p.Changes, func(c engine.Change) bool { return c.Disrupts > 0 }) {
		lines = append(lines, "This cuts running machines off.")
	}
	if terminates > 0 {
		lines = append(lines, fmt.Sprintf("This terminates %s, undrained.", Count(terminates, "running machine")))
	}
	return lines
}

// Outcome says what was done, what failed and what was skipped. Failures with one cause share a line.
func Outcome(w io.Writer, o *engine.Outcome) {
	for _, alike := range lo.PartitionBy(o.Failed, func(f engine.Failure) string { return f.Err.Error() }) {
		names := lists.Map(alike, func(f engine.Failure) string { return f.Key.String() })
		fmt.Fprintln(w, safeLine("Failed: "+lists.Few(names)+": "+alike[0].Err.Error()))
	}
	if len(o.Skipped) > 0 {
		fmt.Fprintln(w, safeLine("Skipped: "+lists.Few(lists.Map(o.Skipped, engine.Key.String))))
	}
	fmt.Fprintf(w, "%d done, %d failed, %d skipped.\n", len(o.Done), len(o.Failed), len(o.Skipped))
}

// Machines writes a table of machines.
func Machines(w io.Writer, list []machines.Machine) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tGROUP\tTYPE\tZONE\tSTATE\tNEEDS UPDATE")
	stale := 0
	for _, m := range list {
		needs := "no"
		if m.NeedsUpdate {
			needs, stale = "yes: "+safeLine(strings.Join(m.Reasons, ", ")), stale+1
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", m.ID, m.Group, m.Type, m.Zone, m.State, needs)
	}
	_ = table.Flush() // A reader that has gone away is no fault of the command.
	fmt.Fprintf(w, "%s; %d to replace.\n", Count(len(list), "machine"), stale)
}
