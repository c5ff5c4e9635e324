package main

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"upup": main}) }

// isolated is an environment with no credentials, in which a call to AWS could only reach a closed loopback port.
var isolated = []string{"AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=http://127.0.0.1:1"}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, isolated...)
			return errors.Join(os.CopyFS(filepath.Join(env.WorkDir, "examples"), os.DirFS("../examples")),
				os.CopyFS(filepath.Join(env.WorkDir, "stored"), os.DirFS("testdata/stored")))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE ARGS... runs upup, and checks its exit code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				if err := ts.Exec("upup", args[1:]...); err != nil {
					exit, ok := errors.AsType[*exec.ExitError](err)
					if !ok {
						ts.Fatalf("%v", err)
					}
					code = exit.ExitCode()
				}
				if strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit code %d, want %s", code, args[0])
				}
			},
			// edit FROM TO OLD NEW copies a file with a text replaced.
			"edit": func(ts *testscript.TestScript, _ bool, args []string) {
				text := ts.ReadFile(args[0])
				if !strings.Contains(text, args[2]) {
					ts.Fatalf("%s has no %q", args[0], args[2])
				}
				ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(strings.ReplaceAll(text, args[2], args[3])), 0o644))
			},
		},
	})
}

// The README's commands run in order, in a folder that holds only the examples. The make targets that it names must exist.
func TestTheReadmesCommands(t *testing.T) {
	readme, readmeErr := os.ReadFile("../README.md")
	makefile, makefileErr := os.ReadFile("../Makefile")
	dir := t.TempDir()
	if err := errors.Join(readmeErr, makefileErr, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("../examples"))); err != nil {
		t.Fatal(err)
	}
	ran := 0
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(readme), -1) {
		for line := range strings.Lines(block[1]) {
			if words := strings.Fields(line); words[0] == "make" || words[0] == "go" && words[1] == "install" {
				if words[0] == "make" && !strings.Contains(string(makefile), "\n"+words[1]+":") {
					t.Errorf("the Makefile has no target %s", words[1])
				}
				continue
			}
			cmd := exec.Command("sh", "-ec", strings.Replace(line, "go run ./upup", "upup", 1))
			cmd.Dir, cmd.Env = dir, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}, isolated...)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%s%v\n%s", line, err, out)
			}
			ran++
		}
	}
	if ran < 5 {
		t.Errorf("only %d commands were found", ran)
	}
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		examples := regexp.MustCompile(`\bupup ([^#|>)\n]*)`).FindAllStringSubmatch(cmd.Example, -1)
		if examples == nil {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, example := range examples {
			found, args, err := new(app).rootCommand().Find(strings.Fields(example[1]))
			if err := cmp.Or(err, found.ParseFlags(args), found.ValidateArgs(found.Flags().Args())); err != nil {
				t.Errorf("%s: %v", example[0], err)
			}
		}
		for _, child := range cmd.Commands() {
			check(child)
		}
	}
	check(new(app).rootCommand())
}

func TestEveryExampleIsRun(t *testing.T) {
	script, scriptErr := os.ReadFile("testdata/examples.txt")
	examples, examplesErr := filepath.Glob("../examples/*.yaml")
	if err := errors.Join(scriptErr, examplesErr); err != nil {
		t.Fatal(err)
	}
	for _, path := range examples {
		if !strings.Contains(string(script), "examples/"+filepath.Base(path)) {
			t.Errorf("testdata/examples.txt does not run %s", path)
		}
	}
}
