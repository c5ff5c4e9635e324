//go:build e2e

package integration

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/upup/upup/pkg/tags"
)

// A sample of the sandbox's fault sweep, with the real binary and the real wire. The state is in a folder,
// whose lock ends with its process, so that no run has to wait for a lease; the next test does that.
func TestFaultsOnTheWire(t *testing.T) {
	for _, fault := range []string{"refuse-from", "lose-reply", "kill"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			w := wired(t)
			d, state := w.seedEKS(everything()), t.TempDir()
			retagged := d.set("cloudLabels: {team: b, added: z}")
			jobs := []func() *exec.Cmd{
				func() *exec.Cmd { return w.upupCommand(d, "update", "cluster", "--yes", "--state", state) },
				func() *exec.Cmd { return w.upupCommand(retagged, "update", "cluster", "--yes", "--state", state) },
				func() *exec.Cmd {
					return w.upupCommand(d, "delete", "cluster", "--yes", "--delete-volumes", "--state", state)
				},
			}
			var want []account
			var writes []int
			for _, job := range jobs {
				w.zero()
				w.expect(0, job())
				want, writes = append(want, w.read()), append(writes, w.writes())
			}
			for _, percent := range []int{5, 45, 85} {
				for i, job := range jobs {
					n := 1 + writes[i]*percent/100
					w.strike(job(), fault, n)
					w.expect(0, job())
					equal(t, fmt.Sprintf("job %d, write %d: the account", i, n), w.read(), want[i])
					if i == 1 {
						w.machinesHave(7, tags.Set{"team": "b", "added": "z", "stale": absent})
					}
				}
			}
		})
	}
}

// strike runs a command with a fault at its nth write, and clears the fault.
func (w wire) strike(cmd *exec.Cmd, fault string, n int) {
	w.tb.Helper()
	w.zero()
	defer w.zero()
	if fault != "kill" {
		request(http.MethodPost, fmt.Sprintf("%s/_meter?%s=%d", w.meter, fault, n))
		w.expect(map[string]int{"refuse-from": 1, "lose-reply": 0}[fault], cmd)
		return
	}
	if err := cmd.Start(); err != nil {
		w.tb.Fatal(err)
	}
	for start := time.Now(); w.writes() < n && time.Since(start) < time.Minute; {
		time.Sleep(time.Millisecond)
	}
	_ = cmd.Process.Kill() // It may have ended by itself.
	_ = cmd.Wait()
	time.Sleep(time.Second) // Requests that were under way still land.
}

func TestADeadRunsLeaseLapses(t *testing.T) {
	t.Parallel()
	w, d := wired(t), fleet(80, 0)
	w.strike(w.upupCommand(d, "update", "cluster", "--yes"), "kill", 20)
	contains(t, w.upup(1, d, "update", "cluster", "--yes"), "pid", "lapses")
	time.Sleep(30 * time.Second)
	w.converge(d)
}

func TestCtrlCStopsCleanly(t *testing.T) {
	t.Parallel()
	w, d := wired(t), fleet(80, 0)
	cmd := w.upupCommand(d, "update", "cluster", "--yes")
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for start := time.Now(); w.writes() < 60 && time.Since(start) < time.Minute; {
		time.Sleep(10 * time.Millisecond)
	}
	if err := errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()); cmd.ProcessState.ExitCode() != 1 {
		t.Fatalf("%v\n%s", err, output.String())
	}
	contains(t, output.String(), "interrupted", "Skipped: ", " done, 0 failed, ")
	w.converge(d)
}
