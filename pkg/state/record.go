package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
)

const formatVersion = 2

// A Record holds what no AWS resource can say about a cluster. It never holds user data.
type Record struct {
	Version int    `json:"version"`
	Cluster string `json:"cluster,omitempty"`
	Account string `json:"account,omitempty"`
	Region  string `json:"region,omitempty"`
	// Home is where the account says that this record is.
	Home string `json:"home,omitempty"`
	// Frozen holds the manifest values that may not change, by key.
	Frozen map[string]string `json:"frozen,omitempty"`
	// Parts lists the untaggable things that upup made: rules, policies, attachments and hooks.
	Parts []engine.OwnedPart `json:"parts,omitempty"`
	// Cohorts says for which machines things stay that have left the manifest.
	Cohorts []engine.Cohort `json:"cohorts,omitempty"`
	// Adopted lists the resources taken over from kops.
	Adopted []engine.Key `json:"adopted,omitempty"`
	// Sticky lists the arguments in Terraform's output that the provider cannot take back.
	Sticky []engine.OwnedPart `json:"sticky,omitempty"`
	// Unfinished is the checksum of a saved plan that a run has begun, until any run ends well.
	Unfinished string `json:"unfinished,omitempty"`
	// Stacks gives each group's CloudFormation stack number.
	Stacks map[string]int `json:"stacks,omitempty"`
	// Files lists what a file target wrote.
	Files []string `json:"files,omitempty"`
	// ForeignTags lists the keys of other tools' tags that an import found.
	ForeignTags []string `json:"foreignTags,omitempty"`
	// Earlier gives, by group, the security groups and profiles of a file target's earlier templates.
	Earlier map[string][]engine.Ref `json:"earlier,omitempty"`
	// Tasks is what a file target rendered, without user data.
	Tasks []engine.Remembered `json:"tasks,omitempty"`
}

// Encode gives the record in the current format. Its lists are sets, so equal records give equal bytes.
func (r *Record) Encode() []byte {
	canonical := *r
	canonical.Version, canonical.Tasks = formatVersion, nil
	canonical.Parts, canonical.Sticky = sorted(r.Parts, engine.OwnedPart.Compare), sorted(r.Sticky, engine.OwnedPart.Compare)
	canonical.Adopted, canonical.Files = sorted(r.Adopted, engine.Key.Compare), lists.Distinct(r.Files)
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(canonical) // Strings and integers always encode.
	if r.Tasks == nil {
		return text.Bytes()
	}
	// A line for each task keeps the file small, and its history readable.
	lines := lists.Map(r.Tasks, func(task engine.Remembered) []byte {
		// The task is JSON already, which Marshal would scan again.
		head := lo.Must(json.Marshal(engine.Remembered{Key: task.Key, AddressedAs: task.AddressedAs}))
		return slices.Concat(bytes.TrimSuffix(head, []byte("null}")), task.Task, []byte("}"))
	})
	return fmt.Appendf(bytes.TrimSuffix(text.Bytes(), []byte("\n}\n")), ",\n  \"tasks\": [\n    %s\n  ]\n}\n", bytes.Join(lines, []byte(",\n    ")))
}

// Decode reads what Encode wrote, in this release or an earlier one. It refuses a newer format, and anything that is not a whole record.
func Decode(data []byte) (*Record, error) {
	if record, err := decodeStrictly[Record](data); err == nil && record.Version == formatVersion {
		return record, nil
	}
	var header struct{ Version int }
	if err := json.Unmarshal(data, &header); err != nil {
		return nil, damaged(err)
	}
	if header.Version > formatVersion {
		return nil, fmt.Errorf("the record has format version %d, and this upup reads version %d: upgrade upup",
			header.Version, formatVersion)
	}
	if header.Version < 1 {
		return nil, damaged(errors.New("it has no format version"))
	}
	if header.Version == 1 {
		return decodeVersion1(data)
	}
	return decodeStrictly[Record](data)
}

func decodeStrictly[T any](data []byte) (*T, error) {
	decoded, decoder := new(T), json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(decoded); err != nil {
		return nil, damaged(err)
	}
	if len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		return nil, damaged(errors.New("something follows its end"))
	}
	return decoded, nil
}

// decodeVersion1 migrates a record whose parts and keys were lines of text.
func decodeVersion1(data []byte) (*Record, error) {
	old, err := decodeStrictly[struct {
		Record
		Made    []string `json:"made"`
		Adopted []string `json:"adopted"`
	}](data)
	if err != nil {
		return nil, err
	}
	for _, line := range old.Made {
		words := strings.SplitN(line, " ", 3)
		if len(words) < 3 {
			return nil, damaged(fmt.Errorf("%q is not a part", line))
		}
		list := lo.Ternary(words[0] == "throughput", &old.Sticky, &old.Parts)
		*list = append(*list, engine.OwnedPart{Kind: words[0], Parent: words[1], Name: words[2]})
	}
	for _, line := range old.Adopted {
		kind, name, _ := strings.Cut(line, "/")
		old.Record.Adopted = append(old.Record.Adopted, engine.Key{Kind: kind, Name: name})
	}
	return &old.Record, nil
}

func sorted[T comparable](items []T, compare func(a, b T) int) []T {
	return slices.Compact(slices.SortedFunc(slices.Values(items), compare))
}

func damaged(cause error) error {
	return fmt.Errorf("the record is damaged (%w): restore an earlier version of it", cause)
}
