//go:build e2e

package integration

import (
	"os"
	"os/exec"
	"regexp"
	"testing"
)

// The two stand-ins for AWS are held to one set of contracts, which lives with the sandbox.
func TestMotoKeepsTheSandboxsContracts(t *testing.T) {
	t.Parallel()
	w := wired(t)
	cmd := exec.Command("go", "test", "-count=1", "-parallel=1", "-v", "-run", "/moto", "../internal/sandbox")
	cmd.Env = append(os.Environ(), "UPUP_SCRATCH_MOTO="+w.moto)
	stdout, _ := w.expect(0, cmd)
	if !regexp.MustCompile(`--- PASS: \w+/moto`).MatchString(stdout) {
		t.Errorf("no contract ran on moto:\n%s", stdout)
	}
}
