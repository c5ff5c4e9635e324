package iam

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/upup/upup/internal/lists"
)

// canonicalPolicy spells equal policies one way: keys in order, lists of strings in order, and a list of one as its item.
func canonicalPolicy(document string) string {
	return string(canonicalJSON(json.RawMessage(document)))
}

func canonicalJSON(value json.RawMessage) json.RawMessage {
	var (
		object map[string]json.RawMessage
		list   []json.RawMessage
		text   string
	)
	switch {
	case json.Unmarshal(value, &text) == nil:
		return encode(text)
	case json.Unmarshal(value, &object) == nil:
		for key, item := range object {
			object[key] = canonicalJSON(item)
		}
		return encode(object)
	case json.Unmarshal(value, &list) == nil && len(list) > 0:
		list = lists.Map(list, canonicalJSON)
		if len(list) == 1 {
			return list[0]
		}
		if list[0][0] == '"' {
			slices.SortFunc(list, func(a, b json.RawMessage) int { return bytes.Compare(a, b) })
		}
		return encode(list)
	}
	return value
}

// encode cannot fail, since it is given only what was just decoded.
func encode[T string | []json.RawMessage | map[string]json.RawMessage](value T) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}

// indented lays a policy out for reviewers. The model makes only valid JSON.
func indented(document string) []byte {
	var text bytes.Buffer
	_ = json.Indent(&text, []byte(document), "", "  ")
	return append(text.Bytes(), '\n')
}

// Statements returns a policy's statements, each spelled as equal ones are.
func Statements(document string) []string {
	var policy struct{ Statement json.RawMessage }
	var list []json.RawMessage
	if json.Unmarshal([]byte(document), &policy) != nil || policy.Statement == nil {
		return nil
	} else if json.Unmarshal(policy.Statement, &list) != nil {
		list = []json.RawMessage{policy.Statement}
	}
	return lists.Map(list, func(statement json.RawMessage) string { return string(canonicalJSON(statement)) })
}
