package tasks

import (
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/terraform"
)

// RenderTerraform renders every task, and returns all that the target cannot express.
func (s *Set) RenderTerraform(f *terraform.File) []*engine.Refusal {
	all := s.All()
	for _, task := range all {
		address := terraform.Address{task.Kind().Terraform, terraform.Name(task.Common().Name)}
		if own, ok := task.(addressed); ok {
			address = own.address()
		}
		f.Declare(KeyOf(task), address)
	}
	refused := make([][]*engine.Refusal, len(all))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, task := range all {
		workers.Go(func() error {
			refused[i] = refusals(KeyOf(task), errors.Join(checkText(task, task.Fields(), terraform.Expressible), task.RenderTerraform(f)))
			return nil
		})
	}
	_ = workers.Wait() // The workers return their errors through refused.
	return slices.Concat(refused...)
}

// Import adds an import block for every task whose resource is live, and returns how many tasks those are.
func (s *Survey) Import(f *terraform.File) (count int) {
	for _, m := range s.Matches {
		if m.Desired == nil || m.Actual == nil || m.Kind.Terraform == "" {
			continue
		}
		count++
		f.Import(f.Address(m.Key), m.ImportID)
		if parts, ok := m.Desired.(importer); ok {
			parts.importParts(f, m)
		}
	}
	return count
}

// RenderCloudFormation renders every task, and returns all that the target cannot express.
func (s *Set) RenderCloudFormation(t *cloudformation.Template) []*engine.Refusal {
	var refused []*engine.Refusal
	for _, task := range s.All() {
		meta, fields := task.Common(), task.Fields()
		t.Begin(KeyOf(task), meta.Group, fields.Refs(), meta.After)
		err := errors.Join(checkText(task, fields, cloudformation.Expressible), cloudformation.CheckIDs(fields), task.RenderCloudFormation(t))
		refused = append(refused, refusals(KeyOf(task), err)...)
	}
	return refused
}

func checkText(task Resource, fields engine.Fields, expressible func(field, text string) error) error {
	var errs []error
	for _, f := range slices.Concat(fields, engine.Map("tags", task.Common().Tags)) {
		text := f.Path + " " + f.Value
		for _, ref := range f.Refs {
			text += " " + ref.ID
		}
		errs = append(errs, expressible(f.Path, text))
	}
	return errors.Join(errs...)
}

// resource writes a task's main Terraform resource, with its tags and ordering.
func resource(f *terraform.File, task Resource, fill func(terraform.Body)) error {
	key, meta := KeyOf(task), task.Common()
	f.Add(key, f.Address(key), func(b terraform.Body) {
		fill(b)
		if len(meta.Tags) > 0 && task.Kind() != autoscalingGroupKind {
			b.Map("tags", meta.Tags)
		}
		b.DependsOn(meta.After)
	})
	return nil
}
