package run

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/upup/upup/pkg/state"
)

// recordFile is the file targets' record, which is committed with their output.
const recordFile = "upup.record"

// readOutputRecord returns an empty record for a new folder.
func readOutputRecord(dir, cluster string) (*state.Record, error) {
	path := filepath.Join(dir, recordFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &state.Record{}, nil
	} else if err != nil {
		return nil, err
	}
	record, err := state.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if record.Cluster != cluster {
		return nil, fmt.Errorf("%s holds the output of %s, and applying another cluster's there would destroy it: choose another --out", dir, record.Cluster)
	}
	return record, nil
}

// writeOutput brings a folder up to date and returns what changed. It removes only files that the old record lists.
func writeOutput(dir string, files map[string][]byte, old, record *state.Record) (changed []string, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()

	// Everything is staged before anything is replaced, so that a full disk leaves the old output whole.
	const staged = ".new"
	changed = []string{}
	defer func() {
		for _, name := range changed {
			if err != nil {
				_ = root.Remove(name + staged)
			}
		}
	}()
	files[recordFile] = record.Encode()
	for _, name := range append(slices.Clone(record.Files), recordFile) {
		if have, err := root.ReadFile(name); err == nil && bytes.Equal(have, files[name]) {
			continue
		}
		changed = append(changed, name)
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name+staged, files[name], 0o644)); err != nil {
			return changed, err
		}
	}
	written := changed
	for _, name := range old.Files {
		if _, wanted := files[name]; !wanted {
			if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return changed, err
			}
			changed = append(changed, name)
		}
	}
	for _, name := range written {
		if err := root.Rename(name+staged, name); err != nil {
			return changed, err
		}
	}
	return changed, nil
}
