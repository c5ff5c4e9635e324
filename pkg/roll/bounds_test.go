package roll

import (
	"testing"

	"github.com/upup/upup/pkg/manifest"
)

func TestBounds(t *testing.T) {
	for _, c := range []struct {
		role               manifest.Role
		surge, unavailable string
		size               int
		want               bounds
	}{
		{manifest.RoleNode, "1", "0", 10, bounds{1, 0}},
		{manifest.RoleNode, "25%", "25%", 10, bounds{3, 2}},
		{manifest.RoleNode, "20%", "20%", 10, bounds{2, 2}},
		{manifest.RoleNode, "0", "1%", 10, bounds{0, 1}},
		{manifest.RoleNode, "1", "0%", 10, bounds{1, 1}},
		{manifest.RoleNode, "50%", "0", 0, bounds{0, 1}},
		{manifest.RoleNode, "0", "0", 10, bounds{0, 1}},
		{manifest.RoleMaster, "0", "100%", 3, bounds{0, 1}},
		{manifest.RoleAPIServer, "3", "2", 5, bounds{1, 0}},
		{manifest.RoleAPIServer, "0", "2", 5, bounds{0, 1}},
	} {
		if got := boundsOf(c.role, manifest.RollingUpdate{MaxSurge: c.surge, MaxUnavailable: c.unavailable}, c.size); got != c.want {
			t.Errorf("%d of role %s under %s and %s: got %+v, want %+v", c.size, c.role, c.surge, c.unavailable, got, c.want)
		}
	}
}
