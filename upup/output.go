package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/samber/lo"
	"golang.org/x/term"

	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/plan"
	"github.com/upup/upup/pkg/report"
	"github.com/upup/upup/pkg/run"
)

const (
	formatText     = "text"
	formatJSON     = "json"
	formatMarkdown = "markdown"
)

var planFormats = []string{formatText, formatJSON, formatMarkdown}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" }

func writeJSON[T any](a *app, document T) error {
	a.wroteJSON = true
	return report.JSON(a.stdout, document)
}

// fail also gives a script that asked for JSON its document, if it has none yet.
func (a *app) fail(err error) {
	if a.output == formatJSON && !a.wroteJSON {
		_ = writeJSON(a, struct { // The error is on stderr too.
			Version int    `json:"version"`
			Error   string `json:"error"`
		}{1, err.Error()})
	}
	for line := range strings.Lines(report.Safe(err.Error())) {
		fmt.Fprintln(a.stderr, "error:", strings.TrimSuffix(line, "\n"))
	}
}

// notice prints each notice once.
func (a *app) notice(notices ...string) {
	if a.noticed == nil {
		a.noticed = map[string]bool{}
	}
	for _, text := range notices {
		if !a.noticed[text] {
			a.noticed[text] = true
			fmt.Fprintln(a.stderr, "notice:", report.Safe(text))
		}
	}
}

// showPlan prints a plan, unless the result is JSON, which is one document at the end.
func (a *app) showPlan(p *plan.Plan) {
	a.notice(p.Notices...)
	out := bufio.NewWriter(a.stdout)
	defer out.Flush()
	switch a.output {
	case formatText:
		report.Text(out, p, isTerminal(a.stdout) && os.Getenv("NO_COLOR") == "")
	case formatMarkdown:
		report.Markdown(out, p)
	}
}

// finish prints what a command that plans has come to, and returns its error.
func (a *app) finish(result run.Result, err error, yes bool) error {
	if result.Plan == nil {
		return err
	}
	if result.Outcome == nil {
		a.showPlan(result.Plan)
	}
	a.conclude(result, yes)
	if a.output == formatJSON {
		document := report.NewDocument(result.Plan, result.Outcome)
		if err != nil {
			document.Error = err.Error()
		}
		return errors.Join(err, writeJSON(a, document))
	}
	return err
}

// conclude prints the last lines: what was done, or how to go on.
func (a *app) conclude(result run.Result, yes bool) {
	a.notice(result.Notices...)
	switch {
	case result.Outcome != nil && a.output == formatText:
		report.Outcome(a.stdout, result.Outcome)
	case result.Outcome != nil:
		report.Outcome(a.stderr, result.Outcome)
	case !yes && !result.IsEmpty() && result.Blockers == nil:
		a.pending = true
		fmt.Fprintln(a.stderr, lo.Ternary(result.Saved == nil, "Nothing was written. Add --yes to apply this.", "The plan is saved. Apply it with --plan FILE --yes."))
	}
}

// progress keeps one line up to date on a terminal, and otherwise prints a line for each change.
func (a *app) progress() engine.Progress {
	past := map[engine.Action]string{engine.Create: "created", engine.Update: "updated", engine.Delete: "deleted"}
	live := isTerminal(a.stderr)
	return func(ended, total int, change engine.Change, err error) {
		text := fmt.Sprintf("[%d/%d] %s %s", ended, total, past[change.Action], change.Key)
		if err != nil {
			text = fmt.Sprintf("[%d/%d] failed to %s %s", ended, total, change.Action, change.Key)
		}
		text = report.Safe(text)
		if !live {
			fmt.Fprintln(a.stderr, text)
			return
		}
		if width, _, err := term.GetSize(int(a.stderr.Fd())); err == nil && width > 1 && len(text) >= width {
			text = text[:width-1]
		}
		end := "\r"
		if err != nil || ended == total {
			end = "\n"
		}
		fmt.Fprint(a.stderr, "\x1b[K", text, end)
	}
}
