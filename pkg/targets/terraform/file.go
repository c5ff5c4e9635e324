// Package terraform writes a Terraform module. It knows no kind of task.
package terraform

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
)

// The module's files.
const (
	MainFile    = "kubernetes.tf"
	ImportsFile = "imports.tf"
)

const header = "# Written by upup from the cluster's manifest. Edit the manifest, not this file.\n"

// An Address is the dotted path to a resource, a data source or a variable.
type Address []string

func (a Address) isVariable() bool { return len(a) > 0 && a[0] == "var" }

func (a Address) String() string { return strings.Join(a, ".") }

var (
	kopsSpelling = strings.NewReplacer(".", "-", "/", "--", ":", "_", "*", "wildcard")
	notInName    = regexp.MustCompile(`[^A-Za-z0-9_-]`)
)

// Name turns a resource's name into an identifier, as kops does.
func Name(name string) string {
	name = notInName.ReplaceAllString(kopsSpelling.Replace(name), "_")
	if name == "" || name[0] == '-' || name[0] >= '0' && name[0] <= '9' {
		return "prefix_" + name
	}
	return name
}

// Expressible returns an error if Terraform would change the text.
func Expressible(field, text string) error {
	if !utf8.ValidString(text) {
		return engine.Refuse(field, "holds bytes that are not UTF-8, which Terraform cannot join to an attribute: give it as text")
	}
	if cty.NormalizeString(text) != text {
		return engine.Refuse(field, "holds text that Terraform would recompose (Unicode NFC): write accented letters as single characters")
	}
	return nil
}

// Provider configures the AWS provider.
type Provider struct {
	Region string
	Extra  map[string]string
	// Account, if set, is the only one that the provider may work in.
	Account string
	// IgnoreTags may hold prefixes, which end in *. ForeignTags holds only keys.
	IgnoreTags, ForeignTags []string
}

// A File gathers a module. Once every address is declared, it is safe for concurrent use.
type File struct {
	// Earlier, if set, is the folder of the last output.
	Earlier fs.FS

	addresses map[engine.Key]Address
	attrs     map[engine.Key]map[engine.Attr]string

	mu      sync.Mutex
	blocks  []block
	imports []block
	data    map[string][]byte
	// protected holds the addresses of the resources that hold data.
	protected []string
	sticky    []stickyArgument
	gates     map[Gate][]string
}

type block struct {
	address string
	from    engine.Key
	text    []byte
}

// New returns an empty module.
func New() *File {
	return &File{addresses: map[engine.Key]Address{}, attrs: map[engine.Key]map[engine.Attr]string{}, data: map[string][]byte{}, gates: map[Gate][]string{}}
}

// Declare says where references to a task lead. attrs has the provider's names for attributes, where they differ.
func (f *File) Declare(key engine.Key, address Address, attrs map[engine.Attr]string) {
	f.addresses[key], f.attrs[key] = address, attrs
}

// Address returns what Declare was told.
func (f *File) Address(key engine.Key) Address { return f.addresses[key] }

// Add writes the block for an address on behalf of a task.
func (f *File) Add(from engine.Key, address Address, fill func(Body)) {
	kind, labels := "resource", address
	switch address[0] {
	case "data":
		kind, labels = "data", address[1:]
	case "var":
		kind, labels = "variable", address[1:]
	}
	written := block{kind + "." + strings.Join(labels, "."), from, f.render(kind, labels, fill)}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.blocks = append(f.blocks, written)
}

// Import has Terraform take over the existing resource with the given import id.
func (f *File) Import(address Address, id string) {
	f.imports = append(f.imports, block{address: address.String(), text: f.render("import", nil, func(b Body) {
		b.Traversal("to", address)
		b.String("id", id)
	})})
}

// render formats one block by itself, so that a large module never stands in memory as tokens.
func (f *File) render(kind string, labels []string, fill func(Body)) []byte {
	file := hclwrite.NewEmptyFile()
	fill(Body{f, file.Body().AppendNewBlock(kind, labels).Body()})
	return file.Bytes()
}

// Files returns the module's files by path.
func (f *File) Files(provider Provider, outputs []engine.Output) (map[string][]byte, error) {
	parts := [][]byte{[]byte(header), f.render("terraform", nil, requirements), f.render("provider", []string{"aws"}, provider.fill)}
	// kops publishes each value twice: sibling files in the same module use the local.
	parts = append(parts, f.render("locals", nil, func(b Body) {
		for _, output := range outputs {
			b.output(Name(output.Name), output)
		}
	}))
	for _, output := range outputs {
		parts = append(parts, f.render("output", []string{Name(output.Name)}, func(b Body) {
			b.Traversal("value", Address{"local", Name(output.Name)})
		}))
	}
	parts = append(parts, append([]byte(guardComment), f.render("resource", []string{"terraform_data", "protected"}, f.guard)...))
	parts = append(parts, f.renderGates()...)

	files := maps.Clone(f.data)
	var err error
	if files[MainFile], err = join(parts, f.blocks); err != nil {
		return nil, err
	}
	if len(f.imports) > 0 {
		files[ImportsFile], err = join([][]byte{[]byte(header)}, f.imports)
	}
	return files, err
}

const guardComment = "# Fails any plan in which a volume that holds data has left this file.\n"

// guard outlasts what it protects: prevent_destroy goes with a resource's block, but holds for a key that leaves a for_each.
// It stands in every module, so that it is there when the last such resource leaves.
func (f *File) guard(b Body) {
	slices.Sort(f.protected)
	b.body.SetAttributeRaw("for_each", hclwrite.TokensForFunctionCall("toset", hclwrite.TokensForTuple(lists.Map(f.protected, text))))
	b.lifecycle().Bool("prevent_destroy", true)
}

func join(parts [][]byte, blocks []block) ([]byte, error) {
	slices.SortFunc(blocks, func(a, b block) int { return cmp.Or(cmp.Compare(a.address, b.address), a.from.Compare(b.from)) })
	for i, b := range blocks {
		if i > 0 && blocks[i-1].address == b.address {
			return nil, &engine.Refusal{Key: b.from, Message: fmt.Sprintf("and %s would both be %s in Terraform: rename one", blocks[i-1].from, b.address)}
		}
		parts = append(parts, b.text)
	}
	return bytes.Join(parts, []byte("\n")), nil
}

func requirements(b Body) {
	b.String("required_version", ">= 1.5.0")
	b.Block("required_providers").Map("aws", map[string]string{"source": "hashicorp/aws", "version": ">= 5.33.0"})
}

func (p Provider) fill(b Body) {
	b.String("region", p.Region)
	for _, key := range slices.Sorted(maps.Keys(p.Extra)) {
		b.String(key, p.Extra[key])
	}
	if p.Account != "" {
		b.Strings("allowed_account_ids", []string{p.Account})
	}
	if len(p.IgnoreTags)+len(p.ForeignTags) == 0 {
		return
	}
	keys, prefixes := slices.Clone(p.ForeignTags), []string(nil)
	for _, key := range p.IgnoreTags {
		if prefix, ok := strings.CutSuffix(key, "*"); ok {
			prefixes = append(prefixes, prefix)
		} else {
			keys = append(keys, key)
		}
	}
	ignore := b.Block("ignore_tags")
	ignore.Strings("keys", keys)
	ignore.Strings("key_prefixes", prefixes)
}

func (b Body) output(name string, output engine.Output) {
	switch {
	case output.List:
		b.Refs(name, output.Refs)
	case output.Refs != nil:
		b.Attr(name, output.Refs[0], output.Attr)
	default:
		b.String(name, output.Text)
	}
}
