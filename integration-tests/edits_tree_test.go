package integration

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A tree holds a cluster's specs by document: "cluster", "ssh" for the credential, and each group under its name.
// A path is a document, then keys and list indexes, joined by dots.
type tree map[string]any

func parseValue(text string) (value any) {
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		panic(fmt.Errorf("%s: %w", text, err))
	}
	return value
}

func (t tree) clone() tree { return copyOf(map[string]any(t)).(map[string]any) }

func copyOf(value any) any {
	switch v := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(v))
		for key, item := range v {
			copied[key] = copyOf(item)
		}
		return copied
	case []any:
		copied := make([]any, len(v))
		for i, item := range v {
			copied[i] = copyOf(item)
		}
		return copied
	}
	return value
}

// rewrite replaces the value at a path, in place. Both ways, nil stands for no value.
// An index may be one past a list's end.
func (t tree) rewrite(path string, change func(old any) any) {
	var descend func(node any, keys []string) any
	descend = func(node any, keys []string) any {
		if len(keys) == 0 {
			return change(node)
		}
		if list, isList := node.([]any); isList {
			i := ok(strconv.Atoi(keys[0]))
			if i == len(list) {
				list = append(list, nil)
			}
			list[i] = descend(list[i], keys[1:])
			return slices.DeleteFunc(list, func(item any) bool { return item == nil })
		}
		if node == nil {
			node = map[string]any{}
		}
		section := node.(map[string]any)
		if section[keys[0]] = descend(section[keys[0]], keys[1:]); section[keys[0]] == nil {
			delete(section, keys[0])
		}
		return section
	}
	descend(map[string]any(t), strings.Split(path, "."))
}

func kindOf(document string) string {
	switch document {
	case "cluster":
		return "Cluster"
	case "ssh":
		return "SSHCredential"
	}
	return "InstanceGroup"
}

// fieldAt names the field that a path lies in, as the manual does: Cluster.spec.subnets[].cidr.
func fieldAt(path string) string {
	keys := strings.Split(path, ".")
	field := kindOf(keys[0]) + ".spec"
	for _, key := range keys[1:] {
		if _, err := strconv.Atoi(key); err == nil {
			field += "[]"
		} else {
			field += "." + key
		}
	}
	return field
}

// values gives the value at every path, sections and lists included.
func (t tree) values() map[string]any {
	all := map[string]any{}
	var visit func(path string, value any)
	visit = func(path string, value any) {
		all[path] = value
		switch v := value.(type) {
		case map[string]any:
			for key, item := range v {
				visit(path+"."+key, item)
			}
		case []any:
			for i, item := range v {
				visit(path+"."+strconv.Itoa(i), item)
			}
		}
	}
	for document, value := range t {
		visit(document, value)
	}
	return all
}

// manifests writes the tree out, with an account's ids in place of their $names.
func (t tree) manifests(ids outsideIDs) text {
	var out strings.Builder
	for _, document := range slices.Sorted(maps.Keys(t)) {
		name := document
		if document == "cluster" {
			name = clusterName
		}
		fmt.Fprintf(&out, "apiVersion: kops.k8s.io/v1alpha2\nkind: %s\nmetadata: {name: %s}\n%s---\n",
			kindOf(document), name, ok(yaml.Marshal(map[string]any{"spec": t[document]})))
	}
	larger := text(machineTemplate).edited("workers", "larger").edited("c5.xlarge", "c5.2xlarge")
	return text(ids.expand(out.String()) + machineTemplate + "---" + string(larger))
}
