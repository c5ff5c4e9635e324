package run

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/plan"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/terraform"
	"github.com/upup/upup/pkg/tasks"
)

// imported returns the tasks as they fit the account, and the last output with the account's word on what is live.
func (r *rendering) imported() (desired *tasks.Set, last []engine.Remembered, notices []string, err error) {
	r.survey = r.survey.With(r.model.Placed(r.survey, true))
	check := plan.CheckImport(r.survey)
	if check.Orphans != nil {
		notices = []string{"these have left the manifest and are not imported, so prune them first: " + lists.Few(lists.Map(check.Orphans, engine.Key.String))}
	}
	r.next.ForeignTags = lists.Distinct(slices.Concat(r.old.ForeignTags, plan.ForeignTags(r.survey)))
	desired, actual := r.survey.Sides()
	last, err = actual.Remember()
	earlier := lo.KeyBy(r.old.Tasks, func(task engine.Remembered) engine.Key { return task.Key })
	for i, task := range last {
		last[i].AddressedAs = earlier[task.Key].AddressedAs
	}
	last = lo.UniqBy(slices.Concat(last, r.old.Tasks), func(task engine.Remembered) engine.Key { return task.Key })
	return desired, last, notices, cmp.Or(r.model.Locate(check.Refusals).Err(), err)
}

func (r *rendering) terraform() (map[string][]byte, error) {
	m, file := r.model, terraform.New()
	file.Earlier = os.DirFS(r.Out)
	if refused := r.set.RenderTerraform(file); refused != nil {
		return nil, m.Locate(refused).Err()
	}
	if r.Import {
		if r.out.Imported = r.survey.Import(file); r.out.Imported == 0 {
			return nil, fmt.Errorf("nothing of %s was found in %s to import: check the account, or leave --import out", m.Cluster, m.Manifest.Region)
		}
	}
	command := "terraform -chdir=" + shellQuote(r.Out)
	apply := command + " apply"
	var replace []string
	r.next.Sticky, replace = file.Stuck(r.old.Sticky)
	for _, address := range replace {
		apply += " -replace=" + address
		r.out.Notices = append(r.out.Notices, "the AWS provider cannot take a throughput off a volume, so apply once with -replace="+address+"; running machines are not touched")
	}
	r.out.Commands = []string{command + " init", apply}

	// The provider ignores a key on every resource, so one that the manifest has come to use is no longer foreign.
	r.next.ForeignTags = lo.Reject(r.next.ForeignTags, func(key string, _ int) bool {
		return slices.ContainsFunc(r.set.All(), func(task tasks.Resource) bool { return lo.HasKey(task.Common().Tags, key) })
	})
	spec := m.Manifest.Spec
	return file.Files(terraform.Provider{
		Region: m.Manifest.Region, Account: spec.Account.ID, Extra: spec.Target.Terraform.ProviderExtraConfig,
		IgnoreTags: spec.Target.Terraform.IgnoreTags, ForeignTags: r.next.ForeignTags,
	}, m.Outputs)
}

func (r *rendering) cloudFormation() (_ map[string][]byte, err error) {
	m, template := r.model, cloudformation.New()
	template.Earlier = lo.Values(r.earlier)
	if refused := r.set.RenderCloudFormation(template); refused != nil {
		return nil, m.Locate(refused).Err()
	}
	layout := &cloudformation.Layout{Cluster: m.Cluster, Account: m.Manifest.Spec.Account.ID, Stacks: map[string]int{}, Split: r.Split}
	for group, number := range r.old.Stacks {
		layout.Stacks[group], layout.Split = number, layout.Split || number > 0
	}
	if r.out.Stacks, err = template.Stacks(layout, m.Outputs); err != nil {
		return nil, err
	}
	r.next.Stacks = layout.Stacks
	files := map[string][]byte{}
	for _, stack := range r.out.Stacks {
		files[stack.File] = stack.Body
		r.out.Commands = append(r.out.Commands, stack.DeployCommand(m.Manifest.Region, shellQuote(filepath.Join(r.Out, stack.File))))
	}
	for _, name := range r.old.Files {
		if files[name] == nil {
			r.out.Notices = append(r.out.Notices, fmt.Sprintf("no group is left in %s: delete its stack first", name))
		}
	}
	return files, nil
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func shellQuote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
