package cloudformation

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/samber/lo"
)

// parse gives an empty document for what is no template.
func parse(stack []byte) (d document) {
	_ = json.Unmarshal(bytes.TrimPrefix(stack, []byte("\ufeff")), &d)
	return d
}

// Contents lists the logical ids in a stack.
func Contents(stack []byte) []string { return slices.Sorted(maps.Keys(parse(stack).Resources)) }

// EarlierProperty returns a property of the current task's main resource as the last output has it, or nil.
func (t *Template) EarlierProperty(path ...string) *string {
	if t.earlier == nil {
		t.earlier = map[string]json.RawMessage{}
		for _, stack := range t.Earlier {
			for id, r := range parse(stack).Resources {
				t.earlier[id] = lo.FromPtr(r).Properties
			}
		}
	}
	found := t.earlier[t.current.logicalID]
	for _, name := range path {
		var properties map[string]json.RawMessage
		_ = json.Unmarshal(found, &properties) // What is no object has no property.
		if found = properties[name]; found == nil {
			return nil
		}
	}
	return new(t.hold(value{json: found}))
}
