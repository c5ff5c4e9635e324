package model

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/bootstrap"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tasks"
	"github.com/upup/upup/pkg/tasks/ec2"
)

const userDataPath = "userData"

// Explain details a change to a template's user data: what upup generates setting by setting,
// and the user's own text by its digest, unless show asks for it.
func Explain(survey *tasks.Survey, m *tasks.Match, show bool) []engine.FieldChange {
	desired, ok := m.Desired.(ec2.LaunchTemplate)
	if !ok || m.Actual == nil && !show || !slices.ContainsFunc(m.Fields, func(f engine.FieldChange) bool { return f.Path == userDataPath }) {
		return nil
	}
	text, known := desired.UserData.Resolve(survey.Attr)
	if !known && !show {
		return nil
	} else if !known {
		text = desired.UserData.String()
	}
	actual, _ := m.Actual.(ec2.LaunchTemplate)
	before, after := bootstrap.Settings([]byte(actual.UserData.String()), show), bootstrap.Settings([]byte(text), show)
	if !show && len(lo.Without(lo.Keys(before, after), bootstrap.WholeText)) == 0 {
		return nil // The digest of the whole says the same.
	}
	return lists.Map(engine.Diff(engine.Map(userDataPath, before), engine.Map(userDataPath, after), nil), func(f engine.FieldChange) engine.FieldChange {
		f.Detail = true
		return f
	})
}

// Digests returns a digest of each task and of the frozen values, so that two sets of manifests can be told
// apart however they are written. The model must have been built before any lookup.
func (m *Model) Digests() map[string]string {
	digest := func(fields engine.Fields) string {
		sum := sha256.New()
		for _, f := range fields {
			fmt.Fprintf(sum, "%q %q %q\n", f.Path, engine.Names{}.Show(f), f.Source)
		}
		return hex.EncodeToString(sum.Sum(nil)[:12])
	}
	digests := map[string]string{"the frozen fields": digest(engine.Map("", m.Manifest.Facts().Values()))}
	for _, task := range m.All() {
		digests[tasks.KeyOf(task).String()] = digest(append(task.Fields(), engine.Map("tags", task.Common().Tags)...))
	}
	return digests
}
