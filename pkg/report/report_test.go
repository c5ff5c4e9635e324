package report

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/plan"
)

func update(kind, name string, fields ...engine.FieldChange) engine.Change {
	return engine.NewChange(engine.Key{Kind: kind, Name: name}, engine.Update, fields, 0)
}

func field(path, old, now string) engine.FieldChange {
	return engine.FieldChange{Path: path, Old: &old, New: &now}
}

func text(p *plan.Plan, coloured bool) string {
	var out strings.Builder
	Text(&out, p, coloured)
	return out.String()
}

func TestIdenticalChangesAreFoldedAndNoneIsHidden(t *testing.T) {
	p := plan.Empty("c")
	for i := range 300 {
		fields := []engine.FieldChange{field("image", "ami-1", "ami-2")}
		if i < 9 {
			fields = append(fields, field("size", "1", strconv.Itoa(10+i)))
		}
		p.Changes = append(p.Changes, update("LaunchTemplate", fmt.Sprint("g", i), fields...))
	}
	lines := strings.Split(text(p, false), "\n")
	want := []string{"~ LaunchTemplate g0, g1, g2, g3, g4 and 295 more", "      image: ami-1 -> ami-2", "      size: 1 -> 10  (g0)"}
	if diff := gocmp.Diff(want, lines[:3]); diff != "" || len(lines) != 14 || lines[10] != "      size: 1 -> 18  (g8)" {
		t.Errorf("%s\n%s", diff, strings.Join(lines, "\n"))
	}
}

func TestUsersTextCannotActOnATerminalOrAPage(t *testing.T) {
	p := plan.Empty("c")
	p.Changes = []engine.Change{update("VPC", "v", field("tags.a", "\x1b[2J\u202e\nNo changes.", "````<script>é"))}
	if got, want := strings.Split(text(p, false), "\n")[1], "      tags.a: \\x1b[2J\\u202e\\nNo changes. -> ````<script>é"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := text(p, true); !strings.HasPrefix(got, "\x1b[33m~ VPC v\x1b[0m\n") {
		t.Errorf("not yellow: %q", got)
	}
	var page strings.Builder
	Markdown(&page, p)
	if !strings.Contains(page.String(), "\n`````diff\n! VPC v\n") || !strings.HasSuffix(page.String(), "é\n`````\n") {
		t.Errorf("the fence does not hold:\n%s", page.String())
	}
}
