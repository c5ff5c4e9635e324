package cloudformation

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
)

// CloudFormation's limits for one stack.
const (
	MaxResources = 500
	MaxOutputs   = 200
	MaxBytes     = 1_000_000
	InlineBytes  = 51_200
)

// A Stack is one template, ready to deploy.
type Stack struct {
	Name, File string
	Body       []byte
	Resources  int
	Parameters []string
}

// A Layout says which stack holds each instance group. Stack 0 also holds everything that belongs to no group.
type Layout struct {
	Cluster string
	// Account, if set, is the only one that the stacks may be deployed in.
	Account string
	// Stacks holds the places of an earlier render, and gains those of new groups. A group
	// never moves, because CloudFormation would delete it from one stack to make it in the other.
	Stacks map[string]int
	// Split sends new groups to stacks of their own.
	Split bool
}

// place gives new groups to stacks that are under half of each limit, which leaves room for later edits.
func (t *Template) place(layout *Layout) {
	type load struct{ resources, bytes int }
	groups, stacks := map[string]load{}, map[int]load{}
	add := func(a, b load) load { return load{a.resources + b.resources, a.bytes + b.bytes} }
	for _, r := range t.resources {
		if r.task.group != "" {
			groups[r.task.group] = add(groups[r.task.group], load{1, len(r.Properties)})
		}
	}
	maps.DeleteFunc(layout.Stacks, func(group string, _ int) bool { return groups[group] == load{} })
	for group, number := range layout.Stacks {
		stacks[number] = add(stacks[number], groups[group])
	}
	next := 1
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		if _, placed := layout.Stacks[group]; placed {
			continue
		}
		layout.Stacks[group] = 0
		if layout.Split {
			for stacks[next].resources > MaxResources/2 || stacks[next].bytes > MaxBytes/2 {
				next++
			}
			layout.Stacks[group], stacks[next] = next, add(stacks[next], groups[group])
		}
	}
}

type output struct {
	Value  json.RawMessage
	Export *struct{ Name string } `json:",omitempty"`
}

// lintSettings turns off cfn-lint's advice against naming zones, which a manifest does on purpose.
var lintSettings = json.RawMessage(`{"cfn-lint":{"config":{"ignore_checks":["W3010"]}}}`)

func accountRule(account string) json.RawMessage {
	if account == "" {
		return nil
	}
	return fmt.Appendf(nil, `{"Account":{"Assertions":[{"Assert":{"Fn::Equals":[{"Ref":"AWS::AccountId"},%s]},"AssertDescription":%s}]}}`,
		quote(account), quote("The manifest pins account "+account))
}

type document struct {
	AWSTemplateFormatVersion string
	Description              string
	Metadata                 json.RawMessage
	Parameters               map[string]parameter `json:",omitempty"`
	Rules                    json.RawMessage      `json:",omitempty"`
	Resources                map[string]*resource
	Outputs                  map[string]output `json:",omitempty"`
}

// Stacks lays the resources out, the main stack first.
func (t *Template) Stacks(layout *Layout, outputs []engine.Output) ([]Stack, error) {
	t.place(layout)
	base := stackName(layout.Cluster)
	documents := map[int]*document{}
	documentOf := func(number int) *document {
		if documents[number] == nil {
			documents[number] = &document{"2010-09-09", "Written by upup for " + layout.Cluster, lintSettings, nil, accountRule(layout.Account), map[string]*resource{}, map[string]output{}}
		}
		return documents[number]
	}
	main := documentOf(0)
	main.Parameters = t.parameters
	export := func(name string, value []byte) string {
		main.Outputs[name] = output{value, &struct{ Name string }{base + ":" + name}}
		return base + ":" + name
	}

	exportOf := func(v value) string {
		return export(t.tasks[v.owner].logicalID+camel(string(v.attr)), t.expression(v))
	}

	imported := map[string]bool{}
	for _, r := range t.resources {
		number := layout.Stacks[r.task.group]
		local := func(other *task) bool { return layout.Stacks[other.group] == number }
		r.DependsOn = t.dependsOn(r, local)
		r.Properties = t.resolve(r.Properties, func(v value) []byte {
			if owner := t.tasks[v.owner]; owner == nil || local(owner) {
				return t.expression(v)
			}
			imported[v.owner.Kind] = true
			return fmt.Appendf(nil, `{"Fn::ImportValue":%q}`, exportOf(v))
		})
		if other := documentOf(number).Resources[r.logicalID]; other != nil {
			return nil, &engine.Refusal{Key: r.task.key, Message: fmt.Sprintf("and %s would share the logical id %s: rename one", other.task.key, r.logicalID)}
		}
		documents[number].Resources[r.logicalID] = r
	}
	// An export cannot go while a stack imports it, and the main stack is deployed first. So whatever
	// is of a kind that groups refer to is exported, whether or not one does today.
	for _, task := range t.tasks {
		if imported[task.key.Kind] && task.group == "" {
			exportOf(value{owner: task.key, attr: engine.ID})
		}
	}
	for _, o := range outputs {
		for number, value := range t.outputValues(o, layout) {
			if o.List { // An export holds 1,024 characters at most, and a list can pass that.
				documentOf(number).Outputs[camel(o.Name)] = output{Value: value}
			} else {
				export(camel(o.Name), value)
			}
		}
	}

	var stacks []Stack
	for _, number := range slices.Sorted(maps.Keys(documents)) {
		stack := Stack{Name: base, File: "kubernetes.json"}
		if number > 0 {
			stack = Stack{Name: fmt.Sprintf("%s-groups-%d", base, number), File: fmt.Sprintf("groups-%d.json", number)}
		}
		if err := documents[number].encode(&stack, layout.Split); err != nil {
			return nil, err
		}
		stacks = append(stacks, stack)
	}
	return stacks, nil
}

// outputValues gives an output's value in each stack that has a part of it.
func (t *Template) outputValues(o engine.Output, layout *Layout) map[int][]byte {
	if o.Refs == nil {
		return map[int][]byte{0: quote(o.Text)}
	}
	items := map[int][][]byte{}
	for _, ref := range o.Refs {
		number := 0
		if ref.IsTask() {
			number = layout.Stacks[t.tasks[ref.Key].group]
		}
		items[number] = append(items[number], t.resolve(quote(t.Attr(ref, cmp.Or(o.Attr, engine.ID))), t.expression))
	}
	values := map[int][]byte{}
	for number, list := range items {
		if values[number] = list[0]; len(list) > 1 {
			values[number] = fmt.Appendf(nil, `{"Fn::Join":[",",[%s]]}`, bytes.Join(list, []byte(",")))
		}
	}
	return values
}

var placeholder = regexp.MustCompile(`"\\u0000\d+"`)

func (t *Template) resolve(encoded []byte, expand func(value) []byte) []byte {
	return placeholder.ReplaceAllFunc(encoded, func(match []byte) []byte {
		index, _ := strconv.Atoi(string(match[len(`"\u0000`) : len(match)-1]))
		return t.resolve(expand(t.values[index]), expand)
	})
}

func (d *document) encode(stack *Stack, split bool) (err error) {
	if stack.Body, err = json.Marshal(d); err != nil {
		return err
	}
	stack.Resources, stack.Parameters = len(d.Resources), slices.Sorted(maps.Keys(d.Parameters))
	if stack.Resources > MaxResources || len(stack.Body) >= MaxBytes || len(d.Outputs) > MaxOutputs {
		remedy := "add --split, which puts new groups in stacks of their own"
		if split {
			remedy = "a group never moves between stacks, so replace some of this stack's groups with ones under new names"
		}
		return fmt.Errorf("%s needs %d resources, %d outputs and %d bytes, and a stack holds %d, %d and %d: %s",
			stack.File, stack.Resources, len(d.Outputs), len(stack.Body), MaxResources, MaxOutputs, MaxBytes, remedy)
	}
	// Indented text is for reviewers, and gives way to the size limit.
	var indented bytes.Buffer
	if err := json.Indent(&indented, stack.Body, "", " "); err != nil {
		return err
	}
	if indented.Len() < MaxBytes {
		stack.Body = indented.Bytes()
	}
	stack.Body = append(stack.Body, '\n')
	return nil
}

// stackName leaves room for a suffix within a stack name's 128 characters, and within an export's 255.
func stackName(cluster string) string {
	name := "kubernetes-" + strings.Join(word.FindAllString(cluster, -1), "-")
	if len(name) > 100 {
		id := LogicalID(engine.Key{Name: cluster})
		return name[:91] + "-" + id[len(id)-8:]
	}
	return name
}

// DeployCommand returns the AWS CLI command that creates or updates the stack, whose file is at path, quoted for the shell.
// Names in capitals are shell variables for the user to set.
func (s Stack) DeployCommand(region, path string) string {
	command := fmt.Sprintf("aws cloudformation deploy --region %s --stack-name %s --template-file %s --capabilities CAPABILITY_NAMED_IAM --no-fail-on-empty-changeset",
		region, s.Name, path)
	if len(s.Body) > InlineBytes {
		command += ` --s3-bucket "${BUCKET:?}"`
	}
	if len(s.Parameters) > 0 {
		command += " --parameter-overrides " + strings.Join(lists.Map(s.Parameters, func(name string) string {
			return fmt.Sprintf(`%s="${%s:?}"`, name, strings.ToUpper(name))
		}), " ")
	}
	return command
}
