package terraform

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
)

// A Body is the inside of a block. Every value goes through cty, so text stays text.
type Body struct {
	file *File
	body *hclwrite.Body
}

func token(kind hclsyntax.TokenType, spelling string) *hclwrite.Token {
	return &hclwrite.Token{Type: kind, Bytes: []byte(spelling)}
}

// text is one token, quotes included: the formatter pays dearly for each token that it aligns.
func text(value string) hclwrite.Tokens {
	return hclwrite.TokensForIdentifier(string(hclwrite.TokensForValue(cty.StringVal(value)).Bytes()))
}

func number(value int64) hclwrite.Tokens { return hclwrite.TokensForValue(cty.NumberIntVal(value)) }

func traversal(names ...string) hclwrite.Tokens {
	return hclwrite.TokensForIdentifier(strings.Join(names, "."))
}

// Block adds a nested block.
func (b Body) Block(name string) Body { return Body{b.file, b.body.AppendNewBlock(name, nil).Body()} }

// String sets a text, even an empty one.
func (b Body) String(name, value string) { b.body.SetAttributeRaw(name, text(value)) }

// Optional sets a text unless it is empty.
func (b Body) Optional(name, value string) {
	if value != "" {
		b.String(name, value)
	}
}

// Int sets a number, even zero.
func (b Body) Int(name string, value int32) { b.body.SetAttributeRaw(name, number(int64(value))) }

// Positive sets a number unless it is zero.
func (b Body) Positive(name string, value int32) {
	if value > 0 {
		b.Int(name, value)
	}
}

// Bool sets a flag.
func (b Body) Bool(name string, value bool) { b.body.SetAttributeValue(name, cty.BoolVal(value)) }

// Strings sets a list, even an empty one.
func (b Body) Strings(name string, values []string) {
	b.body.SetAttributeRaw(name, hclwrite.TokensForTuple(lists.Map(values, text)))
}

// Map sets a map. Its keys are quoted, so that none reads as a keyword.
func (b Body) Map(name string, entries map[string]string) {
	// TokensForObject would align the entries, which the block's formatting does again.
	object := hclwrite.Tokens{token(hclsyntax.TokenOBrace, "{"), token(hclsyntax.TokenNewline, "\n")}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		object = append(object, text(key)[0], token(hclsyntax.TokenEqual, "="), text(entries[key])[0], token(hclsyntax.TokenNewline, "\n"))
	}
	b.body.SetAttributeRaw(name, append(object, token(hclsyntax.TokenCBrace, "}")))
}

func (b Body) reference(ref engine.Ref, attr engine.Attr) hclwrite.Tokens {
	if !ref.IsTask() {
		return text(ref.ID)
	}
	address := b.file.addresses[ref.Key]
	if address.isVariable() {
		return traversal(address...)
	}
	return traversal(append(slices.Clip(address), cmp.Or(b.file.attrs[ref.Key][attr], string(attr)))...)
}

// Attr sets an attribute of what ref names, unless ref is zero.
func (b Body) Attr(name string, ref engine.Ref, attr engine.Attr) {
	if !ref.IsZero() {
		b.body.SetAttributeRaw(name, b.reference(ref, attr))
	}
}

// Ref sets the id of what ref names, unless ref is zero.
func (b Body) Ref(name string, ref engine.Ref) { b.Attr(name, ref, engine.ID) }

// Refs sets a list of ids, even an empty one.
func (b Body) Refs(name string, refs []engine.Ref) {
	b.body.SetAttributeRaw(name, hclwrite.TokensForTuple(lists.Map(refs, func(ref engine.Ref) hclwrite.Tokens { return b.reference(ref, engine.ID) })))
}

// Traversal sets an argument to something that no task declares.
func (b Body) Traversal(name string, path Address) { b.body.SetAttributeRaw(name, traversal(path...)) }

// Subrange sets the index-th /64 of a VPC's /56.
func (b Body) Subrange(name string, vpc engine.Ref, index int64) {
	b.body.SetAttributeRaw(name, hclwrite.TokensForFunctionCall("cidrsubnet", b.reference(vpc, engine.IPv6Range), number(8), number(index)))
}

// Value sets a text that may hold other tasks' attributes.
func (b Body) Value(name string, value engine.Value) { b.body.SetAttributeRaw(name, b.joined(value)) }

// Base64 is Value for an argument that is encoded.
func (b Body) Base64(name string, value engine.Value) {
	b.body.SetAttributeRaw(name, hclwrite.TokensForFunctionCall("base64encode", b.joined(value)))
}

func (b Body) joined(value engine.Value) hclwrite.Tokens {
	if value.Refs() == nil {
		return text(value.String())
	}
	return hclwrite.TokensForFunctionCall("join", text(""), hclwrite.TokensForTuple(lists.Map(value, func(p engine.Piece) hclwrite.Tokens {
		if p.Ref.IsTask() {
			return b.reference(p.Ref, p.Attr)
		}
		return text(string(p.Text))
	})))
}

// DependsOn orders the resource after tasks that it does not refer to.
func (b Body) DependsOn(refs []engine.Ref) {
	var list []hclwrite.Tokens
	for _, ref := range refs {
		if address := b.file.addresses[ref.Key]; !address.isVariable() {
			list = append(list, traversal(address...))
		}
	}
	if list != nil {
		b.body.SetAttributeRaw("depends_on", hclwrite.TokensForTuple(list))
	}
}

// lifecycle returns the one block of that name that a resource may have.
func (b Body) lifecycle() Body {
	if block := b.body.FirstMatchingBlock("lifecycle", nil); block != nil {
		return Body{b.file, block.Body()}
	}
	return b.Block("lifecycle")
}

// IgnoreChanges tells Terraform to leave arguments as it finds them.
func (b Body) IgnoreChanges(arguments ...string) {
	b.lifecycle().body.SetAttributeRaw("ignore_changes", hclwrite.TokensForTuple(lists.Map(arguments, hclwrite.TokensForIdentifier)))
}

// Protect makes any plan fail that would replace or destroy the task's resource. The arguments are left as they are found.
func (b Body) Protect(key engine.Key, arguments ...string) {
	b.lifecycle().Bool("prevent_destroy", true)
	b.IgnoreChanges(arguments...)
	b.file.mu.Lock()
	defer b.file.mu.Unlock()
	b.file.protected = append(b.file.protected, b.file.addresses[key].String())
}

func dataPath(file string) string {
	return "data/" + strings.ReplaceAll(url.QueryEscape(file), "%", "_")
}

// FromFile keeps content in a file under data/, and sets it through function, which is file or filebase64.
func (b Body) FromFile(name, function, file string, content []byte) {
	path := dataPath(file)
	b.file.mu.Lock()
	b.file.data[path] = content
	b.file.mu.Unlock()
	inModule := hclwrite.TokensForIdentifier(`"${path.module}/` + path + `"`)
	b.body.SetAttributeRaw(name, hclwrite.TokensForFunctionCall(function, inModule))
}
