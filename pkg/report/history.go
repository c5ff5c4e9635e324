package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/state"
)

// History writes each run on a line, with what it did and what failed beneath.
func History(w io.Writer, runs []state.Run) error {
	out := bufio.NewWriter(w)
	for _, run := range runs {
		result := fmt.Sprintf("%d done, %d failed, %d skipped", run.Done, run.Failed, run.Skipped)
		if !run.Ended {
			result = "still running, or killed; it set out to"
		}
		fmt.Fprintln(out, safeLine(fmt.Sprintf("%s  %s  %s  upup %s: %s", run.Time.Format(time.RFC3339), run.Command, run.Caller, run.Upup, result)))
		const shown = 5
		lines := slices.Clone(lo.Slice(run.Changes, 0, shown))
		if len(run.Changes) > shown {
			lines = append(lines, lo.Ternary(run.Ended, fmt.Sprintf("and %d more", run.Done-shown), "and more"))
		}
		for _, text := range append(lines, lists.Map(run.Failures, func(text string) string { return "failed: " + text })...) {
			fmt.Fprintln(out, "    "+safeLine(text))
		}
	}
	fmt.Fprintln(out, Count(len(runs), "run")+".")
	return out.Flush()
}
