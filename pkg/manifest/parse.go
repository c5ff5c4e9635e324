package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	tooDeep     = fmt.Sprintf("is nested more than %d levels deep: flatten it", maxDepth)
	keyTooLong  = fmt.Sprintf("has a key of more than %d bytes: shorten it", maxKeyLength)
	jsonOpening = regexp.MustCompile(`^[\s\[]*\{\s*"`)
	yamlError   = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)
)

// parse reads each document apart, so that a syntax error hides no fault in the others.
func (l *loader) parse(f file) {
	for line, text := range splitDocuments(l.text(f)) {
		if !l.countDocument(f.name, line) {
			return
		}
		roots, err := l.parseDocument(text, line)
		if err != nil {
			l.lose(f.name, err.Line, err.Message)
		}
		for i := range roots {
			l.add(Source{f.name, &roots[i]})
		}
	}
}

// splitDocuments yields the text between YAML's document markers, with the number of its first line.
// YAML allows no marker inside a value, so this needs no parser.
func splitDocuments(data []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		start, startLine, offset, number := 0, 1, 0, 0
		flush := func() bool {
			return len(bytes.TrimSpace(data[start:offset])) == 0 || yield(startLine, data[start:offset])
		}
		for line := range bytes.Lines(data) {
			number++
			if skip := markerLength(line); skip > 0 {
				if !flush() {
					return
				}
				start, startLine = offset+skip, number
			}
			offset += len(line)
		}
		flush()
	}
}

func markerLength(line []byte) int {
	switch {
	case bytes.HasPrefix(line, []byte("%YAML ")):
		return len("%YAML ") + max(0, bytes.IndexAny(line[len("%YAML "):], "\r\n"))
	case !bytes.HasPrefix(line, []byte("---")) && !bytes.HasPrefix(line, []byte("...")):
		return 0
	case len(line) == 3 || strings.IndexByte(" \t\r\n", line[3]) >= 0:
		return 3
	}
	return 0
}

// parseDocument tries JSON first, since the YAML library refuses some of JSON's escapes.
func (l *loader) parseDocument(text []byte, line int) ([]node, *Problem) {
	// A parsed value takes some 250 bytes, so a file of tiny ones is measured first.
	if bytes.Count(text, []byte(","))+bytes.Count(text, []byte("- ")) > maxEntries {
		return nil, &Problem{Line: line, Message: fmt.Sprintf("has more than %d entries in one document: split it", maxEntries)}
	}
	if !jsonOpening.Match(text) {
		return l.parseYAML(text, line)
	}
	roots, jsonErr := parseJSON(text, line)
	if jsonErr == nil || jsonErr.Message == tooDeep || jsonErr.Message == keyTooLong {
		return roots, jsonErr
	}
	if roots, err := l.parseYAML(text, line); err == nil || l.stopped {
		return roots, err
	}
	return nil, jsonErr
}

type jsonParser struct {
	*json.Decoder
	text    []byte
	counted int // the offset that line refers to
	line    int
}

func parseJSON(text []byte, line int) ([]node, *Problem) {
	p := jsonParser{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: line}
	p.UseNumber()
	var roots []node
	for len(bytes.TrimSpace(text[p.InputOffset():])) > 0 {
		root, err := p.value(1)
		if err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
	return roots, nil
}

func (p *jsonParser) token() (json.Token, *Problem) {
	token, err := p.Token()
	offset := int(p.InputOffset())
	p.line += bytes.Count(p.text[p.counted:offset], []byte("\n"))
	p.counted = offset
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, &Problem{Line: p.line, Message: "is JSON that ends too soon: check that the file is complete"}
	case err != nil:
		return nil, &Problem{Line: p.line, Message: fmt.Sprintf("is not valid JSON (%v): correct the syntax", err)}
	}
	return token, nil
}

func (p *jsonParser) value(depth int) (node, *Problem) {
	token, err := p.token()
	n := node{kind: scalarNode, line: int32(p.line)}
	switch token := token.(type) {
	case string:
		n.text, n.quoted = token, true
	case json.Number:
		n.text = token.String()
	case bool:
		n.text = strconv.FormatBool(token)
	case json.Delim:
		if n.kind = listNode; token == '{' {
			n.kind = mapNode
		}
		err = p.children(&n, depth)
	default:
		n.kind = nullNode
	}
	return n, err
}

func (p *jsonParser) children(n *node, depth int) *Problem {
	if depth > maxDepth {
		return &Problem{Line: p.line, Message: tooDeep}
	}
	for p.More() {
		child, err := p.value(depth + 1)
		if key := child; err == nil && n.kind == mapNode {
			if len(key.text) > maxKeyLength {
				return &Problem{Line: p.line, Message: keyTooLong}
			}
			child, err = p.value(depth + 1)
			child.key, child.line = key.text, key.line
		}
		if err != nil {
			return err
		}
		n.children = append(n.children, child)
	}
	if n.kind == mapNode {
		n.sortKeys()
	}
	_, err := p.token()
	return err
}

func (l *loader) parseYAML(text []byte, line int) ([]node, *Problem) {
	var roots []node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, yamlProblem(err, text, line)
		}
		r := resolver{loader: l, firstLine: line, anchors: map[*yaml.Node]resolved{}}
		root, err := r.resolve(document.Content[0], 1)
		if err != nil {
			return nil, err
		}
		roots = append(roots, root.node)
	}
}

func yamlProblem(err error, text []byte, firstLine int) *Problem {
	line, reason := 1, err.Error()
	if m := yamlError.FindStringSubmatch(reason); m != nil {
		reason = m[2]
		if n, err := strconv.Atoi(m[1]); err == nil {
			line = n
			// The library counts lines from 0 for faults in structure, and from 1 for the others.
			if structure, _ := regexp.MatchString(`^did not find expected (key|node content|'[-,]'|<)`, reason); structure {
				line++
			}
		}
	}
	remedy := "check the indentation, quotes and brackets from this line on"
	switch {
	case strings.Contains(reason, "max depth"):
		return &Problem{Line: firstLine + line - 1, Message: tooDeep}
	case strings.Contains(reason, "unknown anchor"):
		reason, remedy = "an alias has no anchor", "define the anchor earlier in this document, or quote text that starts with *"
	default:
		if at, hint := pasteHint(text, line); hint != "" {
			line, remedy = at, hint
		}
	}
	return &Problem{Line: firstLine + line - 1, Message: fmt.Sprintf("is not valid YAML (%s): %s", reason, remedy)}
}

// pasteHint looks for what editors and web pages leave in YAML. The library's line can be one off from it.
func pasteHint(text []byte, near int) (line int, remedy string) {
	for content := range bytes.Lines(text) {
		switch line++; {
		case line < near-1:
		case line > near+1:
			return 0, ""
		case bytes.HasPrefix(bytes.TrimLeft(content, " "), []byte("\t")):
			return line, "indent with spaces, not tabs"
		case bytes.ContainsRune(content, '\u00a0'):
			return line, "replace the no-break space on this line with a plain one"
		case bytes.HasPrefix(content, []byte("```")):
			return line, "remove the Markdown fence"
		}
	}
	return 0, ""
}

// A resolver turns the YAML library's nodes into ours. An alias shares its anchor's
// children, so a bomb is measured without being built.
type resolver struct {
	*loader
	firstLine int
	anchors   map[*yaml.Node]resolved
}

type resolved struct {
	node
	size, height int // with every alias expanded
}

var standardTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!map", "!!seq", "!!merge"}

func (r *resolver) problem(at *yaml.Node, message string) *Problem {
	return &Problem{Line: r.firstLine + at.Line - 1, Message: message}
}

func (r *resolver) resolve(in *yaml.Node, depth int) (out resolved, err *Problem) {
	if in.Kind == yaml.AliasNode {
		return r.alias(in, depth)
	}
	const bytesPerNode = 256
	out.size, out.line = 1+len(in.Value)/bytesPerNode, int32(r.firstLine+in.Line-1)
	switch {
	case in.Style&yaml.TaggedStyle != 0 && !slices.Contains(standardTags, in.Tag):
		out.kind = taggedNode
	case in.Kind != yaml.ScalarNode:
		err = r.collection(in, &out, depth)
	case in.Tag != "!!null":
		out.kind, out.text, out.quoted = scalarNode, in.Value, in.Style != 0 && in.Tag == "!!str"
	}
	if in.Anchor != "" {
		r.anchors[in] = out
	}
	return out, err
}

func (r *resolver) alias(in *yaml.Node, depth int) (resolved, *Problem) {
	out, complete := r.anchors[in.Alias]
	r.aliasNodes += out.size
	switch {
	case !complete:
		return out, r.problem(in, "has an alias inside its own anchor: write the value out")
	case r.aliasNodes > maxAliasNodes:
		r.stopped = true
		return out, r.problem(in, fmt.Sprintf("has aliases that add more than %d values: use fewer or smaller ones", maxAliasNodes))
	case depth+out.height-1 > maxDepth:
		return out, r.problem(in, tooDeep)
	}
	out.line = int32(r.firstLine + in.Line - 1)
	return out, nil
}

func (r *resolver) collection(in *yaml.Node, out *resolved, depth int) *Problem {
	if depth > maxDepth {
		return r.problem(in, tooDeep)
	}
	stride := 1
	if out.kind, out.height = listNode, 1; in.Kind == yaml.MappingNode {
		out.kind, stride = mapNode, 2
	}
	out.children = make([]node, 0, len(in.Content)/stride)
	var merged []node
	for entry := range slices.Chunk(in.Content, stride) {
		var key resolved
		if out.kind == mapNode {
			var err *Problem
			if key, err = r.key(entry[0], depth); err != nil {
				return err
			}
		}
		child, err := r.resolve(entry[stride-1], depth+1)
		if err != nil {
			return err
		}
		out.size, out.height = out.size+child.size, max(out.height, child.height+1)
		switch {
		case out.kind == listNode:
			out.children = append(out.children, child.node)
		case entry[0].Tag != "!!merge":
			child.key, child.line = key.text, key.line
			out.children = append(out.children, child.node)
		case child.kind == mapNode:
			merged = append(merged, child.node)
		case child.kind == listNode && !slices.ContainsFunc(child.children, func(n node) bool { return n.kind != mapNode }):
			merged = append(merged, child.children...)
		default:
			return r.problem(entry[0], "merges what is not a map: give << an alias of a map, or a list of them")
		}
	}
	if out.kind == mapNode {
		out.merge(merged)
		out.sortKeys()
	}
	return nil
}

func (r *resolver) key(in *yaml.Node, depth int) (resolved, *Problem) {
	key, err := r.resolve(in, depth+1)
	switch {
	case err != nil:
		return key, err
	case key.kind == nullNode:
		key.text = in.Value
	case key.kind != scalarNode:
		return key, r.problem(in, "has a key that is not plain text: quote it, or fill in the template that left it")
	case len(key.text) > maxKeyLength:
		return key, r.problem(in, keyTooLong)
	}
	return key, nil
}

// merge adds the keys that n lacks; the first map to give one wins.
func (n *node) merge(maps []node) {
	if len(maps) == 0 {
		return
	}
	have := map[string]bool{}
	for _, child := range n.children {
		have[child.key] = true
	}
	for _, m := range maps {
		before := len(n.children)
		for _, child := range m.children {
			if !have[child.key] {
				n.children = append(n.children, child)
			}
		}
		for _, child := range n.children[before:] {
			have[child.key] = true
		}
	}
}
