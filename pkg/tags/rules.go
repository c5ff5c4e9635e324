package tags

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Rules are what a service asks of tags beyond what every service does.
type Rules struct {
	// PlainText admits only letters, digits, spaces and a few signs.
	PlainText bool
	// ReservesValues keeps "aws:" out of values as well as keys.
	ReservesValues bool
	// FoldsCase takes keys that differ only in letter case for one.
	FoldsCase bool
}

// The limits that every service shares.
const (
	MaxCount = 50
	maxKey   = 128
	maxValue = 256
)

var plainText = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$`)

// IsReserved reports whether text begins with the prefix that AWS keeps for itself.
func IsReserved(text string) bool { return len(text) >= 4 && strings.EqualFold(text[:4], "aws:") }

// IsSystem reports whether upup, kops or Cluster API finds resources by key.
func IsSystem(key string) bool {
	prefixes := []string{"kubernetes.io/cluster/", "k8s.io/role/", "k8s.io/etcd/", "sigs.k8s.io/cluster-api-provider-aws/"}
	return IsReserved(key) ||
		slices.Contains([]string{LedgerKey, HomeKey, NameKey, ClusterKey, GroupKey, "MachineName", "kubernetes.io/kops/role"}, key) ||
		slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// Count returns how many of the tags count against the limit.
func (s Set) Count() int {
	count := 0
	for key := range s {
		if !IsReserved(key) {
			count++
		}
	}
	return count
}

// Fault says why the service would refuse a tag, with the remedy, or returns "".
func (r Rules) Fault(key, value string) string {
	switch {
	case strings.TrimSpace(key) == "":
		return "has an empty key: name the tag"
	case IsReserved(key):
		return `begins with "aws:", which AWS reserves: rename it`
	case utf8.RuneCountInString(key) > maxKey:
		return fmt.Sprintf("makes a tag key of %d characters, and the limit is %d: shorten it", utf8.RuneCountInString(key), maxKey)
	case utf8.RuneCountInString(value) > maxValue:
		return fmt.Sprintf("has a value of %d characters, and the limit is %d: shorten it", utf8.RuneCountInString(value), maxValue)
	case strings.ContainsFunc(key+value, isUnsendable):
		return "holds a control character, which AWS's replies cannot carry: remove it"
	case r.ReservesValues && IsReserved(value):
		return `has a value that begins with "aws:", which Auto Scaling reserves: change it`
	case r.PlainText && !plainText.MatchString(key+value):
		return "has a character that IAM, load balancers and EKS refuse in a tag: use letters, digits, spaces and _.:/=+-@, or move it to a group's cloudLabels"
	}
	return ""
}

func isUnsendable(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r == 0xFFFE || r == 0xFFFF
}

// Clashes returns the pairs of keys that the service would take for one.
func (r Rules) Clashes(s Set) [][2]string {
	if !r.FoldsCase {
		return nil
	}
	var pairs [][2]string
	seen := map[string]string{}
	for _, key := range s.Keys() {
		folded := strings.ToLower(key)
		if other, ok := seen[folded]; ok {
			pairs = append(pairs, [2]string{other, key})
		}
		seen[folded] = key
	}
	return pairs
}
