package state

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEncodeIsCanonical(t *testing.T) {
	record := &Record{Cluster: "c", Frozen: map[string]string{"b": "<2>", "a": "1"}, Made: []string{"z", "y", "z"}, Files: []string{}}
	const want = `{
  "version": 1,
  "cluster": "c",
  "frozen": {
    "a": "1",
    "b": "<2>"
  },
  "made": [
    "y",
    "z"
  ]
}
`
	if diff := cmp.Diff(want, string(record.Encode())); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"z", "y", "z"}, record.Made); diff != "" {
		t.Errorf("Encode changed the record:\n%s", diff)
	}
	if again := must(Decode([]byte(want))).Encode(); string(again) != want {
		t.Errorf("after a round trip:\n%s", again)
	}
}

func TestDecodeRefuses(t *testing.T) {
	for text, want := range map[string]string{
		`{"version": 2, "frozen": ["a new shape"]}`: "upgrade upup",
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
