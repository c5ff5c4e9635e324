package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/upup/upup/internal/lists"
)

// Order returns the indexes of the keys, each after all that it needs and otherwise as they are given.
// It refuses a cycle, and a need that is not among the keys.
func Order(keys []Key, needs [][]Key) ([]int, *Refusal) {
	index := make(map[Key]int, len(keys))
	for i, key := range keys {
		index[key] = i
	}
	order, placed := make([]int, 0, len(keys)), make([]bool, len(keys))
	var path []Key
	var visit func(i int) *Refusal
	visit = func(i int) *Refusal {
		if placed[i] {
			return nil
		}
		if start := slices.Index(path, keys[i]); start >= 0 {
			cycle := strings.Join(lists.Map(append(path[start:], keys[i]), Key.String), " -> ")
			return &Refusal{Key: keys[i], Message: "needs itself (" + cycle + "): remove one of those references"}
		}
		path = append(path, keys[i])
		for _, need := range needs[i] {
			j, ok := index[need]
			if !ok {
				return &Refusal{Key: keys[i], Message: fmt.Sprintf("refers to %s, which is not among the tasks: add it", need)}
			}
			if refusal := visit(j); refusal != nil {
				return refusal
			}
		}
		path, order, placed[i] = path[:len(path)-1], append(order, i), true
		return nil
	}
	for i := range keys {
		if refusal := visit(i); refusal != nil {
			return nil, refusal
		}
	}
	return order, nil
}
