package engine

// Pair matches desired things to live ones by their identities, which are listed best evidence first. An empty
// identity matches nothing. It returns, for each desired thing, the indexes of the live ones that fit it equally well.
// Only the first of those is taken from the others.
func Pair(desired, live [][]string) [][]int {
	pairs, taken := make([][]int, len(desired)), make([]bool, len(live))
	if len(desired) == 0 {
		return pairs
	}
	for rank := range desired[0] {
		candidates := map[string][]int{}
		for j, identities := range live {
			if !taken[j] && identities[rank] != "" {
				candidates[identities[rank]] = append(candidates[identities[rank]], j)
			}
		}
		for i, identities := range desired {
			if found := candidates[identities[rank]]; pairs[i] == nil && found != nil {
				pairs[i], taken[found[0]] = found, true
				delete(candidates, identities[rank])
			}
		}
	}
	return pairs
}
