package sandbox

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// A matcher holds the values of one filter, any of which may match.
type matcher struct {
	exact    map[string]bool
	patterns []*regexp.Regexp
}

// newMatcher reads EC2's wildcards: * is any text, ? is at most one character, and a backslash escapes.
func newMatcher(values []string) matcher {
	m := matcher{exact: make(map[string]bool, len(values))}
	for _, value := range values {
		if !strings.ContainsAny(value, `*?\`) {
			m.exact[value] = true
			continue
		}
		pattern := wildcard.ReplaceAllStringFunc(value, func(token string) string {
			switch {
			case token == "*":
				return ".*"
			case token == "?":
				return ".?"
			case len(token) > 1 && token[0] == '\\':
				token = token[1:]
			}
			return regexp.QuoteMeta(strings.ToValidUTF8(token, string(utf8.RuneError)))
		})
		m.patterns = append(m.patterns, regexp.MustCompile("(?s)^"+pattern+"$"))
	}
	return m
}

// wildcard splits a filter value into characters and escapes.
var wildcard = regexp.MustCompile(`(?s)\\?.`)

func (m matcher) matches(s string) bool {
	return m.exact[s] || slices.ContainsFunc(m.patterns, func(p *regexp.Regexp) bool { return p.MatchString(s) })
}

// tagFilter returns the test for a filter on tags, or nil for any other filter.
func tagFilter(name string, m matcher) func(tags) bool {
	if key, ok := strings.CutPrefix(name, "tag:"); ok {
		return func(t tags) bool {
			value, present := t[key]
			return present && m.matches(value)
		}
	}
	if name != "tag-key" && name != "tag-value" {
		return nil
	}
	return func(t tags) bool {
		for key, value := range t {
			if name == "tag-key" && m.matches(key) || name == "tag-value" && m.matches(value) {
				return true
			}
		}
		return false
	}
}

// fields gives, by filter name, the value that the filter tests.
type fields[T any] map[string]func(T) string

// test returns the test for one filter, or nil if it is unknown. An unset field matches nothing.
func (f fields[T]) test(filter string, m matcher) func(T) bool {
	field := f[filter]
	if field == nil {
		return nil
	}
	return func(item T) bool {
		value := field(item)
		return value != "" && m.matches(value)
	}
}

// compileFilters returns a test that passes what every filter matches.
func compileFilters[T any](filters []types.Filter, testFor func(string, matcher) func(T) bool) (func(T) bool, error) {
	if err := checkFilterLimits(filters); err != nil {
		return nil, err
	}
	tests := make([]func(T) bool, len(filters))
	for i, filter := range filters {
		if tests[i] = testFor(val(filter.Name), newMatcher(filter.Values)); tests[i] == nil {
			return nil, refuse("InvalidParameterValue", "The filter '%s' is invalid", val(filter.Name))
		}
	}
	return func(item T) bool { return passesAll(tests, item) }, nil
}

func passesAll[T any](tests []func(T) bool, item T) bool {
	return !slices.ContainsFunc(tests, func(test func(T) bool) bool { return !test(item) })
}

func checkFilterLimits(filters []types.Filter) error {
	values := 0
	for _, filter := range filters {
		values += len(filter.Values)
		if len(filter.Values) == 0 {
			return refuse("InvalidParameterValue", "The filter '%s' has no values", val(filter.Name))
		}
		if slices.ContainsFunc(filter.Values, func(v string) bool { return utf8.RuneCountInString(v) > 255 }) {
			return refuse("FilterLimitExceeded", "The maximum length for a filter value is 255 characters")
		}
	}
	switch {
	case len(filters) > 50:
		return refuse("FilterLimitExceeded", "The maximum number of filters specified on a single call is 50")
	case values > 200:
		return refuse("FilterLimitExceeded", "The maximum number of filter values specified on a single call is 200")
	}
	return nil
}

// paging is one call's page sizes. A zero usual size means that a call with no size gets everything.
type paging struct {
	least, usual, most int32
	code               string // of the error for any other size
}

func ec2Paging(most int32) paging { return paging{least: 5, most: most, code: "InvalidParameterValue"} }

// page sorts keys, and returns those after the token. A token is the last
// key returned, so that no change between pages repeats or hides an item.
func (p paging) page(keys []string, size *int32, token *string) ([]string, *string, error) {
	n := p.usual
	if size != nil {
		if n = *size; n < p.least || n > p.most {
			return nil, nil, refuse(p.code, "Value ( %d ) for the page size is invalid. Expecting a value from %d to %d.", n, p.least, p.most)
		}
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return key <= val(token) })
	slices.Sort(keys)
	if keys = slices.Compact(keys); n == 0 || len(keys) <= int(n) {
		return keys, nil, nil
	}
	return keys[:n], new(keys[n-1]), nil
}
