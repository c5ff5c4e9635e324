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

// An output is one file target's part of a folder. Each target has a record of its own, so that neither removes the other's files.
type output struct{ dir, recordFile string }

func outputOf(options RenderOptions) output {
	return output{options.Out, "upup." + string(options.Target) + ".record"}
}

func (o output) recordPath() string { return filepath.Join(o.dir, o.recordFile) }

// readRecord returns an empty record for a new folder.
func (o output) readRecord(cluster string) (*state.Record, error) {
	data, err := os.ReadFile(o.recordPath())
	if errors.Is(err, fs.ErrNotExist) {
		return &state.Record{}, nil
	} else if err != nil {
		return nil, err
	}
	record, err := state.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.recordPath(), err)
	}
	if record.Cluster != cluster {
		return nil, fmt.Errorf("%s holds the output of %s, and applying another cluster's there would destroy it: choose another --out", o.dir, record.Cluster)
	}
	return record, nil
}

// write brings the folder up to date and returns what changed. It removes only files that the old record lists.
func (o output) write(files map[string][]byte, old, record *state.Record) (changed []string, err error) {
	if err := os.MkdirAll(o.dir, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(o.dir)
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
	files[o.recordFile] = record.Encode()
	for _, name := range append(slices.Clone(record.Files), o.recordFile) {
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
