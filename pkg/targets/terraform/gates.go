package terraform

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/engine"
)

// A Gate is a resource of Terraform's own that has one grant go only after the others are in place.
// Terraform destroys a create_before_destroy resource only once all that depended on it has been updated.
// A gate depends on all its grants, and is updated whenever one comes or goes.
type Gate string

// The gates. Inline policies also wait for Attached, since one that is updated may lose what an attachment gives.
const (
	Admitted Gate = "admitted"
	Attached Gate = "attached"
	Granted  Gate = "granted"
)

func (g Gate) address() Address { return Address{"terraform_data", string(g)} }

// Behind puts the resource at an address behind the gates.
func (b Body) Behind(address Address, gates ...Gate) {
	b.GoesLast()
	for _, gate := range gates {
		b.file.enter(gate, address.String())
	}
}

// GoesLast has the resource destroyed only after what depended on it has been updated. All that a resource behind a gate
// depends on needs it too: Terraform infers that only while both are in the module, and finds a cycle once they have left.
func (b Body) GoesLast() { b.lifecycle().Bool("create_before_destroy", true) }

// WaitFor has the resource made or updated only after all that is behind a gate.
func (b Body) WaitFor(gate Gate) {
	b.body.SetAttributeRaw("depends_on", hclwrite.TokensForTuple([]hclwrite.Tokens{traversal(gate.address()...)}))
	b.file.enter(gate)
}

func (f *File) enter(gate Gate, addresses ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.gates[gate] = append(f.gates[gate], addresses...)
}

const gateComment = "# Keeps what leaves this list until the rest of it is in place.\n"

func (f *File) renderGates() [][]byte {
	return lists.Map(slices.Sorted(maps.Keys(f.gates)), func(gate Gate) []byte {
		addresses := lists.Distinct(f.gates[gate])
		return append([]byte(gateComment), f.render("resource", gate.address(), func(b Body) {
			b.String("input", engine.Digest(strings.Join(addresses, " ")))
			list := hclwrite.Tokens{token(hclsyntax.TokenOBrack, "["), token(hclsyntax.TokenNewline, "\n")}
			for _, address := range addresses {
				list = append(list, traversal(address)[0], token(hclsyntax.TokenComma, ","), token(hclsyntax.TokenNewline, "\n"))
			}
			b.body.SetAttributeRaw("depends_on", append(list, token(hclsyntax.TokenCBrack, "]")))
			b.GoesLast()
		})...)
	})
}
