package tasks

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/terraform"
)

// RenderTerraform renders every task, and returns all that the target cannot express.
func (s *Set) RenderTerraform(f *terraform.File) []*engine.Refusal {
	all := s.All()
	for _, task := range all {
		address := TraitsOf(task).Address
		if address == nil {
			address = terraform.Address{task.Kind().Terraform, terraform.Name(s.addressName(task))}
		}
		f.Declare(KeyOf(task), address, task.Kind().TerraformAttrs)
	}
	return render(all, runtime.GOMAXPROCS(0), func(task Resource, fields engine.Fields) error {
		return errors.Join(checkText(task, fields, terraform.Expressible), task.RenderTerraform(f))
	})
}

// RenderCloudFormation renders every task, and returns all that the target cannot express.
func (s *Set) RenderCloudFormation(t *cloudformation.Template) []*engine.Refusal {
	return render(s.All(), 1, func(task Resource, fields engine.Fields) error {
		t.Begin(KeyOf(task), task.Common().Group, fields.Refs(), task.Common().After)
		t.AddressAs(s.addressName(task))
		return errors.Join(checkText(task, fields, cloudformation.Expressible), cloudformation.CheckIDs(fields), task.RenderCloudFormation(t))
	})
}

func (s *Set) addressName(task Resource) string {
	return cmp.Or(s.addressedAs[KeyOf(task)], task.Common().Name)
}

// render also refuses a cycle, which either tool would find only later.
func render(all []Resource, workers int, one func(Resource, engine.Fields) error) []*engine.Refusal {
	refused, needs := make([][]*engine.Refusal, len(all)), make([][]engine.Key, len(all))
	inTurns(len(all), workers, func(i int) {
		fields := all[i].Fields()
		refused[i], needs[i] = engine.Refusals(KeyOf(all[i]), one(all[i], fields)), needsOf(fields, all[i].Common())
	})
	if _, refusal := engine.Order(lists.Map(all, KeyOf), needs); refusal != nil {
		return []*engine.Refusal{refusal}
	}
	return slices.Concat(refused...)
}

// inTurns has some workers call work with each number below n.
func inTurns(n, workers int, work func(int)) {
	var next atomic.Int64
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	group.Wait()
}

// Import adds an import block for every task whose resource is live, and returns how many tasks those are.
func (s *Survey) Import(f *terraform.File) (count int) {
	for _, m := range s.Matches {
		if m.Desired != nil && m.Actual != nil && m.Kind.Terraform != "" {
			count++
			f.Import(f.Address(m.Key), m.ImportID)
			m.Kind.behaviour.importParts(f, m)
		}
	}
	return count
}

func checkText(task Resource, fields engine.Fields, expressible func(field, text string) error) error {
	var errs []error
	for _, f := range slices.Concat(fields, engine.Map("tags", task.Common().Tags)) {
		text := f.Path + " " + f.Value + " " + f.Source.String()
		for _, ref := range f.Refs {
			text += " " + ref.ID
		}
		errs = append(errs, expressible(f.Path, text))
	}
	return errors.Join(errs...)
}

// Terraform writes a task's main resource, with its tags and ordering.
func Terraform(f *terraform.File, task Resource, fill func(terraform.Body)) error {
	key, meta := KeyOf(task), task.Common()
	f.Add(key, f.Address(key), func(b terraform.Body) {
		fill(b)
		if len(meta.Tags) > 0 && !task.Kind().TerraformTagBlocks {
			b.Map("tags", meta.Tags)
		}
		b.DependsOn(meta.After)
	})
	return nil
}
