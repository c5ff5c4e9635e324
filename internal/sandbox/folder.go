package sandbox

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const formatVersion = 1

// A folder keeps an account in one file of JSON lines: a header, a snapshot of the
// world, then one entry for each later write. Lines are only ever appended; a new
// snapshot is a new file, renamed into place. A last line with no end is from a
// process that was killed before it answered, and does not count.
type folder struct {
	path string
	lock *flock.Flock

	file   *os.File // nil when the world in memory must be read afresh
	offset int64    // how much of file the world in memory reflects
	torn   bool     // whether an unfinished line follows offset
	wrote  bool
}

type header struct{ Version int }

type entry struct {
	Action string
	Call   envelope
	Input  json.RawMessage
}

// Open returns the account kept in dir. A new one starts with what the examples name.
// Any number of processes may have one folder open, and see the same account.
func Open(dir string) (*Account, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the sandbox: %w", err)
	}
	a := New()
	a.folder = &folder{path: filepath.Join(dir, "account.jsonl"), lock: flock.New(filepath.Join(dir, "account.lock"))}
	if err := a.exclusively(func() error { return nil }); err != nil {
		return nil, err
	}
	return a, nil
}

// Close folds the journal into a new snapshot, if this process wrote to it. No write depends on it.
func (a *Account) Close() (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.folder == nil {
		return nil
	}
	defer a.folder.forget()
	if !a.folder.wrote {
		return nil
	}
	a.folder.wrote = false
	return a.exclusively(func() error { return a.folder.snapshot(a.world) })
}

// locked brings w up to date and runs work, while every other process waits.
func (f *folder) locked(w *world, work func() error) error {
	if err := f.lock.Lock(); err != nil {
		return fmt.Errorf("locking the sandbox: %w", err)
	}
	defer func() { _ = f.lock.Unlock() }()
	if err := f.catchUp(w); err != nil {
		f.forget()
		return fmt.Errorf("sandbox %s: %w", f.path, err)
	}
	return work()
}

func (f *folder) forget() {
	if f.file != nil {
		_ = f.file.Close()
	}
	f.file, f.offset = nil, 0
}

func (f *folder) catchUp(w *world) error {
	current, err := os.Stat(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		current, err = f.create()
	}
	if err != nil {
		return err
	}
	if f.file != nil {
		if opened, err := f.file.Stat(); err != nil || !os.SameFile(opened, current) {
			f.forget()
		}
	}
	if f.file == nil {
		if f.file, err = os.OpenFile(f.path, os.O_RDWR, 0); err != nil {
			return err
		}
	} else if f.offset == current.Size() {
		f.torn = false
		return nil
	}
	lines := bufio.NewReader(io.NewSectionReader(f.file, f.offset, current.Size()-f.offset))
	if f.offset == 0 {
		if err := f.readSnapshot(lines, w); err != nil {
			return err
		}
	}
	return f.replay(lines, w)
}

func (f *folder) create() (fs.FileInfo, error) {
	w, err := exampleWorld()
	if err != nil {
		return nil, err
	}
	if err := f.snapshot(w); err != nil {
		return nil, err
	}
	return os.Stat(f.path)
}

// readLine decodes the next whole line. It returns io.EOF where there is none.
func readLine[T any](f *folder, lines *bufio.Reader, into *T) error {
	line, err := lines.ReadBytes('\n')
	if err != nil {
		f.torn = len(line) > 0
		return err
	}
	f.offset += int64(len(line))
	return json.Unmarshal(line, into)
}

func (f *folder) readSnapshot(lines *bufio.Reader, w *world) error {
	var h header
	if err := readLine(f, lines, &h); err != nil {
		return damaged(err)
	}
	if h.Version > formatVersion {
		return fmt.Errorf("it has format version %d, and this upup reads version %d: upgrade upup, or use a new folder", h.Version, formatVersion)
	}
	stored := newWorld()
	if err := readLine(f, lines, stored); err != nil {
		return damaged(err)
	}
	*w = *stored
	return nil
}

func (f *folder) replay(lines *bufio.Reader, w *world) error {
	for {
		var e entry
		err := readLine(f, lines, &e)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = e.redo(w)
		}
		if err != nil {
			return damaged(err)
		}
	}
}

func (e entry) redo(w *world) error {
	op := operationByAction[e.Action]
	if op == nil {
		return fmt.Errorf("unknown call %q", e.Action)
	}
	input := op.newInput()
	if err := json.Unmarshal(e.Input, input); err != nil {
		return err
	}
	_, err := w.apply(op, e.Call, input)
	return err
}

// damaged keeps only the cause's text, so that no caller takes it for AWS's answer to its own call.
func damaged(cause error) error {
	return errors.New("it is damaged (" + cause.Error() + "): use a new folder")
}

// record appends a write that has just succeeded in memory. If it cannot, the write is undone.
func (f *folder) record(op *operation, call envelope, input any) (err error) {
	defer func() {
		if err != nil {
			f.forget()
			err = fmt.Errorf("saving the sandbox: %w", err)
		}
	}()
	e := entry{Action: op.action, Call: call}
	if e.Input, err = json.Marshal(input); err != nil {
		return err
	}
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	if f.torn {
		if err := f.file.Truncate(f.offset); err != nil {
			return err
		}
	}
	n, err := f.file.WriteAt(append(line, '\n'), f.offset)
	f.offset, f.torn, f.wrote = f.offset+int64(n), false, true
	return err
}

func (f *folder) snapshot(w *world) error {
	file, err := os.OpenFile(f.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return fmt.Errorf("saving the sandbox: %w", err)
	}
	encoder := json.NewEncoder(file)
	if err := errors.Join(encoder.Encode(header{formatVersion}), encoder.Encode(w), file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("saving the sandbox: %w", err)
	}
	return os.Rename(file.Name(), f.path)
}
