package tasks

import (
	"slices"
	"strconv"
	"strings"

	"github.com/upup/upup/pkg/engine"
)

// optional returns nil for a zero value, which the SDK and goformation then leave out.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// deref returns the zero value for an absent block.
func deref[T any](block *T) (value T) {
	if block != nil {
		value = *block
	}
	return value
}

// integer converts to goformation's type for numbers.
func integer(value int32) *int { return new(int(value)) }

func decimal(value int32) string { return strconv.Itoa(int(value)) }

// choose is for the many settings that AWS spells as one of two words.
func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func enabled(on bool) string { return choose(on, "enabled", "disabled") }

// price spells a price one way: AWS answers 0.100000 for 0.1.
func price(text string) string {
	if value, err := strconv.ParseFloat(text, 64); err == nil {
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return text
}

// without returns the items of list that other lacks.
func without[T comparable](list, other []T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return slices.Contains(other, item) })
}

func isIPv6(cidr string) bool { return strings.Contains(cidr, ":") }

// byFamily puts a range in the first place if it is IPv4, and in the second if it is IPv6.
func byFamily(cidr string) (v4, v6 *string) {
	if isIPv6(cidr) {
		return nil, &cidr
	}
	return optional(cidr), nil
}

func withID(id *string) engine.Attrs { return engine.Attrs{engine.ID: *id} }

func actions(service string, names ...string) []string {
	for i, name := range names {
		names[i] = service + ":" + name
	}
	return names
}
