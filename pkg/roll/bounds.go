package roll

import (
	"strconv"
	"strings"

	"github.com/upup/upup/pkg/manifest"
)

// bounds count machines, whatever their weights. They are never both zero.
type bounds struct{ surge, unavailable int }

// width is how many machines may be drained at once.
func (b bounds) width() int { return b.surge + b.unavailable }

// boundsOf rounds as kops does: a surge up, and unavailability down, but to at least one.
func boundsOf(role manifest.Role, spec manifest.RollingUpdate, size int) bounds {
	surge, isShare := amount(spec.MaxSurge)
	if isShare {
		surge = (surge*size + 99) / 100
	}
	unavailable, isShare := amount(spec.MaxUnavailable)
	if isShare {
		unavailable = max(1, unavailable*size/100)
	}
	switch {
	case role == manifest.RoleAPIServer && surge > 0:
		return bounds{surge: 1}
	case role == manifest.RoleMaster, role == manifest.RoleAPIServer, surge+unavailable == 0:
		return bounds{unavailable: 1}
	}
	return bounds{surge, unavailable}
}

// amount reads a number or a percentage that the manifest has checked.
func amount(text string) (number int, isShare bool) {
	digits, isShare := strings.CutSuffix(text, "%")
	number, _ = strconv.Atoi(digits)
	return number, isShare
}
