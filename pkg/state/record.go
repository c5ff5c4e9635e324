package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/upup/upup/internal/lists"
)

const formatVersion = 1

// A Record holds what no AWS resource can say about a cluster. It never holds user data.
type Record struct {
	Version int    `json:"version"`
	Cluster string `json:"cluster,omitempty"`
	Region  string `json:"region,omitempty"`
	// Frozen holds the manifest values that may not change, by key.
	Frozen map[string]string `json:"frozen,omitempty"`
	// Made lists the untaggable things that upup made: rules, policies, attachments and hooks.
	Made []string `json:"made,omitempty"`
	// Adopted lists the keys of the resources taken over from kops.
	Adopted []string `json:"adopted,omitempty"`
	// Stacks gives each group's CloudFormation stack number.
	Stacks map[string]int `json:"stacks,omitempty"`
	// Files lists what a file target wrote.
	Files []string `json:"files,omitempty"`
}

// Encode gives the record in the current format. Its lists are sets, so equal records give equal bytes.
func (r *Record) Encode() []byte {
	canonical := *r
	canonical.Version = formatVersion
	for _, list := range []*[]string{&canonical.Made, &canonical.Adopted, &canonical.Files} {
		*list = lists.Distinct(*list)
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(canonical) // Strings and integers always encode.
	return text.Bytes()
}

// Decode reads what Encode wrote. It refuses a newer format, and anything that is not a whole record.
func Decode(data []byte) (*Record, error) {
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
	var record Record
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&record); err != nil {
		return nil, damaged(err)
	}
	return &record, nil
}

func damaged(cause error) error {
	return fmt.Errorf("the record is damaged (%w): restore an earlier version of it", cause)
}
