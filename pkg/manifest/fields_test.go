package manifest

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/upup/upup/internal/lists"
)

var update = flag.Bool("update", false, "rewrite the table in docs/manifest.md")

func TestFieldTablesNameRealFields(t *testing.T) {
	named := slices.Concat(slices.Collect(maps.Keys(replaces)), slices.Collect(maps.Keys(notInCloudFormation)), slices.Collect(maps.Keys(kopsOnly)))
	for _, r := range rules {
		if !r.whole && r.path != "region" && r.path != "zone" {
			named = append(named, r.kind+"."+strings.TrimSuffix(r.path, "[]"))
		}
	}
	fields := Fields()
	for _, path := range named {
		if !slices.ContainsFunc(fields, func(f Field) bool { return within(f.Kind+"."+f.Path, path) }) {
			t.Errorf("%s is not a field", path)
		}
	}
}

// fieldTable has a row for each field that is acted on, and one for the other keys of each section.
func fieldTable() string {
	var table strings.Builder
	table.WriteString("| Kind | Field | Acted on | Frozen | Replaces machines | Not in | Default |\n|---|---|---|---|---|---|---|\n")
	yes := map[bool]string{true: "yes"}
	var sections []string
	ignored := map[string][]string{}
	for _, f := range Fields() {
		if !f.ActedOn {
			dot := strings.LastIndex(f.Path, ".")
			section := fmt.Sprintf("%s | `%s`", f.Kind, f.Path[:dot])
			sections, ignored[section] = append(sections, section), append(ignored[section], f.Path[dot+1:])
			continue
		}
		replaced := yes[f.Replaces]
		if f.ReplacesWhen != "" {
			replaced = f.ReplacesWhen
		}
		fmt.Fprintf(&table, "| %s | `%s` | yes | %s | %s | %s | %s |\n", f.Kind, f.Path, yes[f.Frozen], replaced, f.NotIn, f.Default)
	}
	for _, section := range lists.Distinct(sections) {
		fmt.Fprintf(&table, "| %s: %s | no | | | | |\n", section, strings.Join(ignored[section], ", "))
	}
	return table.String()
}

func TestDocumentedFields(t *testing.T) {
	const path, marker = "../../docs/manifest.md", "<!-- go test ./pkg/manifest -run DocumentedFields -update -->\n\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, table, found := strings.Cut(string(page), marker)
	switch {
	case !found:
		t.Fatalf("%s lacks %q", path, marker)
	case *update:
		if err := os.WriteFile(path, []byte(prose+marker+fieldTable()), 0o644); err != nil {
			t.Fatal(err)
		}
	default:
		same(t, fieldTable(), table)
	}
}
