package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/model"
	"github.com/upup/upup/pkg/plan"
	"github.com/upup/upup/pkg/state"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/terraform"
)

// RenderOptions shape the output of a file target.
type RenderOptions struct {
	// Target is tags.Terraform or tags.CloudFormation.
	Target tags.Owner
	Out    string
	// Import has Terraform take over what is live. Split has CloudFormation put new groups in stacks of their own.
	Import, Split bool
}

// Rendered says what a file target wrote.
type Rendered struct {
	Version int      `json:"version"`
	Cluster string   `json:"cluster"`
	Notices []string `json:"notices"`
	Out     string   `json:"out"`
	Files   []string `json:"files"`
	// Changed lists the files that were written or removed.
	Changed  []string `json:"changed"`
	Imported int      `json:"imported,omitempty"`
	// Commands deploy the output, in order.
	Commands []string `json:"commands"`

	Stacks []cloudformation.Stack `json:"-"`
}

// Render writes the cluster as Terraform or CloudFormation. It writes nothing unless all of it rendered.
func (e Env) Render(ctx context.Context, cluster *manifest.Cluster, options RenderOptions) (*Rendered, error) {
	folder := outputOf(options)
	old, err := folder.readRecord(cluster.Name)
	if err != nil {
		return nil, err
	}
	facts := cluster.Facts()
	problems := lists.Map(facts.Violations(old.Frozen), func(v manifest.Violation) manifest.Problem {
		problem := v.Problem()
		problem.Message += fmt.Sprintf(" (if the output was never applied, delete %s)", folder.recordPath())
		return problem
	})
	if problems != nil {
		return nil, manifest.Problems(problems).Err()
	}
	r, err := e.modelForFiles(ctx, cluster, options, old.Adopted)
	if err != nil {
		return nil, err
	}

	out := &Rendered{Version: 1, Cluster: cluster.Name, Notices: append([]string{}, r.model.Notices...), Out: options.Out}
	if gone := facts.GroupsGone(old.Frozen); gone != nil {
		out.Notices = append(out.Notices, "these groups have left the manifest, so deploying the output terminates their machines, undrained: "+lists.Few(gone))
	}
	record := &state.Record{Cluster: cluster.Name, Region: cluster.Region, Frozen: facts.Values(), Adopted: r.adopted}
	var files map[string][]byte
	if options.Target == tags.Terraform {
		files, err = renderTerraform(r, old, record, out)
	} else {
		files, err = renderCloudFormation(r.model, old, record, options.Split, out)
	}
	if refusal, ok := errors.AsType[*engine.Refusal](err); ok {
		err = r.model.Locate([]*engine.Refusal{refusal})
	}
	if err != nil {
		return nil, err
	}
	record.Files = slices.Sorted(maps.Keys(files))
	out.Files = record.Files
	out.Changed, err = folder.write(files, old, record)
	return out, err
}

// modelForFiles looks up only what the manifest leaves open, and reads the account only for an import.
func (e Env) modelForFiles(ctx context.Context, cluster *manifest.Cluster, options RenderOptions, adopted []engine.Key) (r observedCluster, err error) {
	lookups := model.LookupsFor(cluster, options.Import)
	inputs := model.Inputs{Owner: options.Target, Adopted: adopted}
	if r.model, err = e.buildOffline(cluster, inputs); err != nil || !lookups.NeedAWS() && !options.Import {
		return observedCluster{model: r.model, adopted: adopted}, err
	}
	clients, err := e.For(cluster).connect(ctx, cluster.Region)
	if err != nil {
		return r, fmt.Errorf("%w; with an ami- image and rootDeviceName in every group, the file targets need no access", err)
	}
	if options.Import {
		o := e.lookingUp(ctx, clients, r.model)
		o.owner = options.Target
		r, err = o.observe(ctx)
		return r, cmp.Or(err, r.problems.Err())
	}
	if inputs.Resolved, err = lookups.Resolve(ctx, clients); err != nil {
		return r, err
	}
	r.model, err = e.build(cluster, inputs)
	r.adopted = adopted
	return r, err
}

func renderTerraform(r observedCluster, old, record *state.Record, out *Rendered) (map[string][]byte, error) {
	m, file := r.model, terraform.New()
	refused := m.RenderTerraform(file)
	if r.survey != nil {
		check := plan.CheckImport(r.survey)
		refused, out.Imported = append(refused, check.Refusals...), r.survey.Import(file)
		if out.Imported == 0 {
			return nil, fmt.Errorf("nothing of %s was found in %s to import: check the account, or leave --import out", m.Cluster, m.Manifest.Region)
		}
		if check.Orphans != nil {
			out.Notices = append(out.Notices, "these have left the manifest and are not imported, so prune them first: "+lists.Few(lists.Map(check.Orphans, engine.Key.String)))
		}
	}
	if refused != nil {
		return nil, m.Locate(refused).Err()
	}
	command := "terraform -chdir=" + shellQuote(out.Out)
	apply := command + " apply"
	var replace []string
	record.Sticky, replace = file.Stuck(old.Sticky)
	for _, address := range replace {
		apply += " -replace=" + address
		out.Notices = append(out.Notices, "the AWS provider cannot take a throughput off a volume, so apply once with -replace="+address+"; running machines are not touched")
	}
	out.Commands = []string{command + " init", apply}
	settings := m.Manifest.Spec.Target.Terraform
	return file.Files(terraform.Provider{Region: m.Manifest.Region, Extra: settings.ProviderExtraConfig, IgnoreTags: settings.IgnoreTags}, m.Outputs)
}

func renderCloudFormation(m *model.Model, old, record *state.Record, split bool, out *Rendered) (_ map[string][]byte, err error) {
	template := cloudformation.New()
	if refused := m.RenderCloudFormation(template); refused != nil {
		return nil, m.Locate(refused).Err()
	}
	layout := &cloudformation.Layout{Cluster: m.Cluster, Stacks: map[string]int{}, Split: split}
	for group, number := range old.Stacks {
		layout.Stacks[group], layout.Split = number, layout.Split || number > 0
	}
	if out.Stacks, err = template.Stacks(layout, m.Outputs); err != nil {
		return nil, err
	}
	record.Stacks = layout.Stacks
	files := map[string][]byte{}
	for _, stack := range out.Stacks {
		files[stack.File] = stack.Body
		out.Commands = append(out.Commands, stack.DeployCommand(m.Manifest.Region, shellQuote(filepath.Join(out.Out, stack.File))))
	}
	for _, name := range old.Files {
		if files[name] == nil {
			out.Notices = append(out.Notices, fmt.Sprintf("no group is left in %s: delete its stack first", name))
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
