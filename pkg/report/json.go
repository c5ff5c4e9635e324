package report

import (
	"encoding/json"
	"io"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/plan"
)

// A Document is the JSON form of a plan and of what came of it.
type Document struct {
	*plan.Plan
	// Result is absent unless the plan was applied.
	Result *result `json:"result,omitempty"`
	Error  string  `json:"error,omitempty"`
}

type result struct {
	Done    []engine.Key `json:"done"`
	Failed  []failure    `json:"failed"`
	Skipped []engine.Key `json:"skipped"`
}

type failure struct {
	engine.Key
	Error string `json:"error"`
}

// NewDocument takes a nil outcome for a plan that was not applied.
func NewDocument(p *plan.Plan, o *engine.Outcome) Document {
	if o == nil {
		return Document{Plan: p}
	}
	failed := lists.Map(o.Failed, func(f engine.Failure) failure { return failure{f.Key, f.Err.Error()} })
	return Document{Plan: p, Result: &result{append([]engine.Key{}, o.Done...), append([]failure{}, failed...), append([]engine.Key{}, o.Skipped...)}}
}

// JSON writes a command's result.
func JSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
