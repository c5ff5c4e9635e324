package state

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/upup/upup/pkg/engine"
)

func TestEncodeIsCanonical(t *testing.T) {
	record := &Record{Cluster: "c", Frozen: map[string]string{"b": "<2>", "a": "1"}, Files: []string{"z", "y", "z"}, Parts: []engine.OwnedPart{}}
	const want = `{
  "version": 2,
  "cluster": "c",
  "frozen": {
    "a": "1",
    "b": "<2>"
  },
  "files": [
    "y",
    "z"
  ]
}
`
	if diff := cmp.Diff(want, string(record.Encode())); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"z", "y", "z"}, record.Files); diff != "" {
		t.Errorf("Encode changed the record:\n%s", diff)
	}
	if again := must(Decode([]byte(want))).Encode(); string(again) != want {
		t.Errorf("after a round trip:\n%s", again)
	}
}

func TestDecodeRefuses(t *testing.T) {
	for text, want := range map[string]string{
		`{"version": 3, "frozen": ["a new shape"]}`: "upgrade upup",
		``:                              "damaged",
		`null`:                          "damaged",
		`{}`:                            "damaged",
		`{"version": 1, "made": ["a"`:   "damaged",
		`{"version": 1, "frozzen": {}}`: "damaged",
		`{"version": 1} {"version": 1}`: "damaged",
	} {
		if record, err := Decode([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, %v; want %q", text, record, err, want)
		}
	}
}

func TestVersion1IsMigrated(t *testing.T) {
	got := must(Decode([]byte(`{"version": 1, "cluster": "c", "adopted": ["IAMRole/nodes.c"], "stacks": {"a": 1},
		"made": ["rule nodes.c ingress tcp 22 22 192.0.2.0/24", "throughput nodes.c 0"]}`)))
	want := &Record{
		Version: 1, Cluster: "c", Adopted: []engine.Key{{Kind: "IAMRole", Name: "nodes.c"}}, Stacks: map[string]int{"a": 1},
		Parts:  []engine.OwnedPart{{Kind: "rule", Parent: "nodes.c", Name: "ingress tcp 22 22 192.0.2.0/24"}},
		Sticky: []engine.OwnedPart{{Kind: "throughput", Parent: "nodes.c", Name: "0"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
