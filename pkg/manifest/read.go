package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of one Load.
const (
	maxBytes      = 32 << 20 // all files together, user data files included
	maxDocuments  = 100_000
	maxDepth      = 64
	maxKeyLength  = 1024
	maxAliasNodes = 500_000   // values that aliases may add
	maxEntries    = 3_000_000 // commas and list dashes in one document
	maxProblems   = 10_000
)

const stdinName = "<stdin>"

var errTooLarge = fmt.Errorf("takes the input past %d MiB", maxBytes>>20)

// A file is the whole text of one input.
type file struct {
	name string
	data []byte
}

// readAll reads every input before any is parsed, so that an oversized one is refused at once.
func (l *loader) readAll(paths []string, stdin io.Reader) []file {
	var files []file
	seen := map[string]bool{}
	for _, path := range l.expand(paths) {
		if seen[filepath.Clean(path)] {
			continue
		}
		seen[filepath.Clean(path)] = true
		f := file{name: path}
		var err error
		if path == "-" {
			f.name = stdinName
			f.data, err = l.read(stdin)
		} else {
			f.data, err = l.readFile(path)
		}
		switch {
		case errors.Is(err, errTooLarge):
			l.lose(f.name, 0, err.Error()+": pass fewer or smaller files")
			return nil
		case err != nil:
			l.lose(f.name, 0, unreadable(err)+": name a manifest or a folder with -f")
		default:
			files = append(files, f)
		}
	}
	return files
}

// expand replaces each folder with the manifests directly in it.
func (l *loader) expand(paths []string) []string {
	var files []string
	for _, path := range paths {
		if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
			files = append(files, path)
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			l.lose(path, 0, unreadable(err)+": check the folder's permissions")
			continue
		}
		before := len(files)
		for _, entry := range entries {
			// Editors and archivers leave hidden files with these extensions.
			hidden := strings.HasPrefix(entry.Name(), ".")
			extension := strings.ToLower(filepath.Ext(entry.Name()))
			if !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, extension) {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
		if len(files) == before {
			l.lose(path, 0, "holds no .yaml, .yml or .json file: name the folder that holds the manifests")
		}
	}
	return files
}

func (l *loader) readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return l.read(f)
}

func (l *loader) read(r io.Reader) ([]byte, error) {
	if r == nil {
		return nil, fs.ErrClosed
	}
	data, err := io.ReadAll(io.LimitReader(r, int64(maxBytes-l.bytes)+1))
	if l.bytes += len(data); l.bytes > maxBytes {
		return nil, errTooLarge
	}
	return data, err
}

func unreadable(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Sprintf("cannot be read (%v)", err)
}

// text returns a file as UTF-8 without a byte order mark, or nil if it is not text.
func (l *loader) text(f file) []byte {
	data, isUTF8 := bytes.CutPrefix(f.data, []byte("\ufeff"))
	if !isUTF8 {
		var err error
		if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
			l.lose(f.name, 1, "is not UTF-8 or UTF-16 text: save the file as UTF-8")
			return nil
		}
	}
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			l.lose(f.name, number, "is not UTF-8 text: save the file as UTF-8")
			return nil
		}
	}
	return data
}
