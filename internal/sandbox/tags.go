package sandbox

import (
	"maps"
	"regexp"
	"strings"
	"unicode/utf8"
)

type tags map[string]string

const maxTags = 50

// tagRules are one service's demands on tags, and its error codes for a bad tag and for too many.
type tagRules struct {
	badCode, limitCode string
	characters         *regexp.Regexp // nil allows any
	reservedValues     bool           // whether values may not start with aws: either
}

var (
	plainCharacters = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$`)

	ec2TagRules   = tagRules{badCode: "InvalidParameterValue", limitCode: "TagLimitExceeded"}
	groupTagRules = tagRules{badCode: "ValidationError", limitCode: "LimitExceeded", reservedValues: true}
	iamTagRules   = tagRules{badCode: "ValidationError", limitCode: "LimitExceeded", characters: plainCharacters}
	elbTagRules   = tagRules{badCode: "ValidationError", limitCode: "TooManyTags", characters: plainCharacters}
	eksTagRules   = tagRules{badCode: "BadRequestException", limitCode: "BadRequestException", characters: plainCharacters}
)

func isReserved(s string) bool { return len(s) >= 4 && strings.EqualFold(s[:4], "aws:") }

// check says whether a resource that has the current tags may be given the added ones.
func (rules tagRules) check(current, added tags) error {
	for _, key := range sortedKeys(added) {
		switch value := added[key]; {
		case key == "" || utf8.RuneCountInString(key) > 128:
			return refuse(rules.badCode, "Tag key '%s' must be from 1 to 128 characters long", key)
		case utf8.RuneCountInString(value) > 256:
			return refuse(rules.badCode, "Tag value of '%s' exceeds the maximum length of 256 characters", key)
		case isReserved(key), rules.reservedValues && isReserved(value):
			return refuse(rules.badCode, "Tag '%s' is invalid: the prefix 'aws:' is reserved for internal use", key)
		case rules.characters != nil && !rules.characters.MatchString(key+value):
			return refuse(rules.badCode, "Tag '%s' failed to satisfy constraint: Member must satisfy regular expression pattern: %s", key, rules.characters)
		}
	}
	return rules.checkCount(current, added)
}

func (rules tagRules) checkCount(current, added tags) error {
	if len(current)+len(added) <= maxTags {
		return nil
	}
	count := len(added)
	for key := range current {
		if _, replaced := added[key]; !replaced && !isReserved(key) {
			count++
		}
	}
	if count > maxTags {
		return refuse(rules.limitCode, "The maximum number of Tags for a resource (%d) has been reached.", maxTags)
	}
	return nil
}

// readTags turns one of the SDK's tag lists into tags, refusing a repeated key.
func readTags[T any](rules tagRules, list []T, pair func(T) (key, value *string)) (tags, error) {
	t := make(tags, len(list))
	for _, item := range list {
		key, value := pair(item)
		if _, repeated := t[val(key)]; repeated {
			return nil, refuse(rules.badCode, "Duplicate tag key '%s' specified.", val(key))
		}
		t[val(key)] = val(value)
	}
	return t, rules.check(nil, t)
}

// listTags turns tags into one of the SDK's lists, sorted by key.
func listTags[T any](t tags, tag func(key, value *string) T) []T {
	return mapped(sortedKeys(t), func(key string) T { return tag(&key, new(t[key])) })
}

// with returns new tags in which the added ones win.
func (t tags) with(added tags) tags {
	merged := make(tags, len(t)+len(added))
	maps.Copy(merged, t)
	maps.Copy(merged, added)
	return merged
}

func (t tags) remove(keys []string) {
	for _, key := range keys {
		delete(t, key)
	}
}
