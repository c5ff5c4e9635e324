// Package lists has the few slice helpers that neither the standard library nor samber/lo has in the form needed.
package lists

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// Map converts each item. Unlike lo.Map it returns nil for no items: the SDK sends an empty list, and leaves nil out.
func Map[From, To any](items []From, convert func(From) To) []To {
	if len(items) == 0 {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Distinct returns the values that are not empty, sorted, each once.
func Distinct(values []string) []string {
	sorted := slices.Compact(slices.Sorted(slices.Values(values)))
	return slices.DeleteFunc(sorted, func(value string) bool { return value == "" })
}

// Index maps each item's key to the item, without copying it.
func Index[Item any](items []Item, key func(Item) *string) map[string]*Item {
	index := make(map[string]*Item, len(items))
	for i := range items {
		index[lo.FromPtr(key(items[i]))] = &items[i]
	}
	return index
}

// Missing returns the wanted keys that no item has.
func Missing[Item any](wanted []string, items []Item, key func(Item) *string) []string {
	have := Index(items, key)
	return slices.DeleteFunc(Distinct(wanted), func(value string) bool { return have[value] != nil })
}

// Few names the first of a list, and counts the rest.
func Few(names []string) string {
	const shown = 5
	if len(names) <= shown+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
