package manifest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func corpus(t *testing.T) string {
	t.Helper()
	shared := os.Getenv("UPUP_SHARED")
	if shared == "" {
		t.Skip("set UPUP_SHARED to a folder that holds kops-corpus")
	}
	return filepath.Join(shared, "kops-corpus")
}

func TestCorpusLoads(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(corpus(t), "*", "cluster.yaml"))
	if len(paths) < 42 {
		t.Fatalf("found %d cases, want 42", len(paths))
	}
	validator := compileSchema(t)
	for _, path := range paths {
		if _, err := Load([]string{path}, nil); err != nil {
			t.Error(err)
		}
		if err := validateFile(t, validator, path); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestEveryKopsFieldIsAccepted(t *testing.T) {
	table, err := os.ReadFile(filepath.Join(corpus(t), "fields.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(table)) {
		path, _, _ := strings.Cut(line, "\t")
		keys := strings.Split(strings.ReplaceAll(path, "[]", ""), ".")
		s := map[string]*shape{"Cluster": clusterShape(), "InstanceGroup": groupShape()}[keys[0]]
		for _, key := range keys[1:] {
			if slices.Contains(s.ignored, key) {
				break
			}
			if s = s.byKey[key]; s == nil {
				t.Errorf("%s is not accepted", path)
				break
			}
			if s.elem != nil {
				s = s.elem
			}
		}
	}
}
