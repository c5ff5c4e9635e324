package terraform

import (
	"io/fs"
	"regexp"

	"github.com/upup/upup/internal/lists"
)

// EarlierData returns what FromFile kept under a name in the last output, or nil.
func (f *File) EarlierData(file string) []byte {
	content, _ := fs.ReadFile(f.Earlier, dataPath(file))
	return content
}

var resourceLine = regexp.MustCompile(`(?m)^resource "([^"]+)" "([^"]+)"`)

// Contents lists the addresses of the resources in one of a module's files.
func Contents(file []byte) []string {
	return lists.Map(resourceLine.FindAllSubmatch(file, -1), func(match [][]byte) string { return string(match[1]) + "." + string(match[2]) })
}
