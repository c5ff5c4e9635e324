package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by `make dist`.
var release string

// version is the release, or else what the Go tool stamped from the checkout.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print upup's version",
		Example: "  upup version\n  upup version -o json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if err := a.format(formatText, formatJSON); err != nil {
				return err
			}
			if a.output == formatJSON {
				return writeJSON(a, map[string]string{"release": version(), "go": runtime.Version(), "platform": platform})
			}
			_, err := fmt.Fprintln(a.stdout, "upup", version(), runtime.Version(), platform)
			return err
		},
	}
}
