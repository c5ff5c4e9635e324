package tasks

import (
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/upup/upup/pkg/engine"
)

// integer converts to goformation's type for numbers.
func integer(value int32) *int { return new(int(value)) }

func decimal(value int32) string { return strconv.Itoa(int(value)) }

func enabled(on bool) string { return lo.Ternary(on, "enabled", "disabled") }

// price spells a price one way: AWS answers 0.100000 for 0.1.
func price(text string) string {
	if value, err := strconv.ParseFloat(text, 64); err == nil {
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return text
}

func isIPv6(cidr string) bool { return strings.Contains(cidr, ":") }

// byFamily puts a range in the first place if it is IPv4, and in the second if it is IPv6.
func byFamily(cidr string) (v4, v6 *string) {
	if isIPv6(cidr) {
		return nil, &cidr
	}
	return lo.EmptyableToPtr(cidr), nil
}

func withID(id *string) engine.Attrs { return engine.Attrs{engine.ID: *id} }

func actions(service string, names ...string) []string {
	for i, name := range names {
		names[i] = service + ":" + name
	}
	return names
}
