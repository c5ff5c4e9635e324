package run

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/state"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/terraform"
)

// An output is one file target's part of a folder. Each target has a record of its own, so that neither removes the other's files.
type output struct {
	dir, recordFile string
	// patterns match the files that hold resources. contents lists the resources in one.
	patterns []string
	contents func([]byte) []string
}

func outputOf(options RenderOptions) output {
	record := "upup." + string(options.Target) + ".record"
	if options.Target == tags.Terraform {
		return output{options.Out, record, []string{terraform.MainFile, terraform.ImportsFile}, terraform.Contents}
	}
	return output{options.Out, record, []string{"kubernetes.json", "groups-[0-9]*.json"}, cloudformation.Contents}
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

// readEarlier returns the last output's files that hold resources. It refuses one that someone else wrote.
func (o output) readEarlier() (map[string][]byte, error) {
	files, folder := map[string][]byte{}, os.DirFS(o.dir)
	for _, pattern := range o.patterns {
		names, _ := fs.Glob(folder, pattern) // The patterns are well formed.
		for _, name := range names {
			content, err := fs.ReadFile(folder, name)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", o.dir, err)
			}
			if len(content) > 0 && !bytes.Contains(content[:min(len(content), 256)], []byte(signature)) {
				return nil, fmt.Errorf("%s was not written by upup, and would be overwritten: move it away, or choose another --out", filepath.Join(o.dir, name))
			}
			files[name] = content
		}
	}
	return files, nil
}

// signature is at the head of each file of ours that holds resources.
const signature = "Written by upup "

// checkNothingLeaves stands in for the plan where the record does not say what the last output was made of.
func (o output) checkNothingLeaves(earlier, files map[string][]byte) error {
	var leaving []string
	for _, name := range slices.Sorted(maps.Keys(earlier)) {
		leaving = append(leaving, lo.Without(o.contents(earlier[name]), o.contents(files[name])...)...)
	}
	if len(leaving) == 0 {
		return nil
	}
	return fmt.Errorf("%s would leave the output, and %s is missing or too old to say what stands on that: first render the manifest that made the output, unchanged; "+
		"or add --prune --allow-terminate --allow-disrupt", lists.Few(leaving), o.recordPath())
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
