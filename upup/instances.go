package main

import (
	"bufio"
	"slices"

	"github.com/spf13/cobra"

	"github.com/upup/upup/pkg/machines"
	"github.com/upup/upup/pkg/report"
)

func (a *app) instancesCommand() *cobra.Command {
	var onlyStale bool
	cmd := &cobra.Command{
		Use:   "instances [NAME]",
		Short: "List a cluster's machines, and say which need replacing and why",
		Long:  "A machine needs replacing when what it launched from differs from the manifest in more than tags.",
		Example: `  upup get instances -f cluster.yaml
  upup get instances --needs-update -o json --detailed-exitcode`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cluster, err := a.cluster(args, formatText, formatJSON)
			if err != nil {
				return err
			}
			list, err := a.env().Instances(cmd.Context(), cluster)
			if err != nil {
				return err
			}
			a.pending = slices.ContainsFunc(list, func(m machines.Machine) bool { return m.NeedsUpdate })
			list = slices.DeleteFunc(list, func(m machines.Machine) bool { return onlyStale && !m.NeedsUpdate })
			if a.output == formatJSON {
				return writeJSON(a, struct {
					Version   int                `json:"version"`
					Instances []machines.Machine `json:"instances"`
				}{1, list})
			}
			out := bufio.NewWriter(a.stdout)
			report.Machines(out, list)
			return out.Flush()
		},
	}
	cmd.Flags().BoolVar(&onlyStale, "needs-update", false, "list only the machines that need replacing")
	return cmd
}
