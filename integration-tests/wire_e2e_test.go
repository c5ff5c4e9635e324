//go:build e2e

package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/upup/upup/pkg/cloud"
)

// upupPath is the real upup, built once for the run.
var upupPath string

// A server is moto behind awsmeter, both on loopback.
type server struct {
	moto, meter string
	processes   []*exec.Cmd
}

// idle holds the servers that no test is using. Tests that mostly wait run side by side, each with its own.
var idle = make(chan *server, 64)

func TestMain(m *testing.M) {
	os.Exit(func() int {
		dir := ok(os.MkdirTemp("", "upup-e2e"))
		defer os.RemoveAll(dir)
		upupPath = filepath.Join(dir, "upup")
		if out, err := exec.Command("go", "build", "-o", upupPath, "../upup").CombinedOutput(); err != nil {
			fmt.Fprintf(os.Stderr, "%s%v\n", out, err)
			return 1
		}
		onWire = func(t *testing.T) *world { return wired(t).world }
		defer func() {
			for len(idle) > 0 {
				(<-idle).stop()
			}
		}()
		return m.Run()
	}())
}

func freeAddress() string {
	listener := ok(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

func startServer(meterFlags ...string) *server {
	moto, meter := freeAddress(), freeAddress()
	s := &server{moto: "http://" + moto, meter: "http://" + meter, processes: []*exec.Cmd{
		exec.Command("moto-aws", moto[strings.LastIndex(moto, ":")+1:]),
		exec.Command("awsmeter", append(meterFlags, "-listen", meter, "-upstream", "http://"+moto)...),
	}}
	for _, process := range s.processes {
		if os.Getenv("UPUP_MOTO_LOG") != "" {
			process.Stderr = os.Stderr
		}
		if err := process.Start(); err != nil {
			panic(fmt.Errorf("%w: run the tests through `make e2e`", err))
		}
	}
	for _, address := range []string{moto, meter} {
		up, _ := cloud.Wait(context.Background(), time.Minute, func() (bool, error) {
			connection, err := net.Dial("tcp", address)
			return err == nil && connection.Close() == nil, nil
		})
		if !up {
			s.stop()
			panic("nothing answers at " + address)
		}
	}
	return s
}

func (s *server) stop() {
	for _, process := range s.processes {
		_ = process.Process.Kill()
		_ = process.Wait() // It reports the kill.
	}
}

func request(method, url string) []byte {
	response, err := http.DefaultClient.Do(ok(http.NewRequest(method, url, nil)))
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	return ok(io.ReadAll(response.Body))
}

type meterCounts struct {
	Reads, Writes, Throttled int
	Actions                  map[string]int
}

func (s *server) counts() (c meterCounts) {
	if err := json.Unmarshal(request(http.MethodGet, s.meter+"/_meter"), &c); err != nil {
		panic(err)
	}
	return c
}

// reset empties the account.
func (s *server) reset() {
	request(http.MethodPost, s.moto+"/moto-api/reset")
	s.zero()
}

// zero clears the counts and the faults, and refills the buckets.
func (s *server) zero() { request(http.MethodDelete, s.meter+"/_meter") }

// A wire is a world on moto, where outside programs can be run.
type wire struct {
	*world
	*server
	tb testing.TB
}

func wired(t *testing.T) wire {
	var s *server
	select {
	case s = <-idle:
		s.reset()
	default:
		s = startServer()
	}
	t.Cleanup(func() { idle <- s })
	return wireTo(t, s, s.meter)
}

func wireTo(t testing.TB, s *server, endpoint string) wire {
	config := aws.Config{BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
	return wire{&world{t: t, clients: connect(config), ctx: context.Background(), config: config, writes: func() int { return s.counts().Writes }}, s, t}
}

// command prepares a program that can reach this server alone, from a home folder that is new each time.
func (w wire) command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + w.tb.TempDir(), "TF_CLI_CONFIG_FILE=" + os.Getenv("TF_CLI_CONFIG_FILE"), "TF_IN_AUTOMATION=1", "TF_CLI_ARGS=-no-color",
		"AWS_ENDPOINT_URL=" + w.meter, "AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_REGION=" + region,
	}
	return cmd
}

// expect runs a command, checks its exit code, and returns its two outputs.
func (w wire) expect(code int, cmd *exec.Cmd) (stdout, stderr string) {
	w.tb.Helper()
	var out, errs strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		w.tb.Fatalf("%s: %v, want exit code %d\n%s\n%s", cmd.Args, err, code, out.String(), errs.String())
	}
	return out.String(), errs.String()
}

func (w wire) upupCommand(manifests fmt.Stringer, args ...string) *exec.Cmd {
	cmd := w.command("", upupPath, append(args, "-f", "-")...)
	cmd.Stdin = strings.NewReader(manifests.String())
	return cmd
}

// upup runs the real binary, and returns all that it printed.
func (w wire) upup(code int, manifests fmt.Stringer, args ...string) string {
	w.tb.Helper()
	stdout, stderr := w.expect(code, w.upupCommand(manifests, args...))
	return stdout + stderr
}

// converge applies with the real binary, and checks that a second apply writes nothing.
func (w wire) converge(manifests fmt.Stringer) {
	w.tb.Helper()
	w.upup(0, manifests, "update", "cluster", "--yes")
	before := w.writes()
	contains(w.tb, w.upup(0, manifests, "update", "cluster", "--yes"), "No changes")
	equal(w.tb, "writes of a second apply", w.writes()-before, 0)
}

func (w wire) tofu(dir string, args ...string) string {
	w.tb.Helper()
	stdout, _ := w.expect(0, w.command(dir, "tofu", args...))
	return stdout
}

func write(path, content string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		panic(err)
	}
}
