package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/upup/upup/pkg/report"
	"github.com/upup/upup/pkg/state"
)

func (a *app) historyCommand() *cobra.Command {
	var region string
	cmd := &cobra.Command{
		Use:   "history [NAME]",
		Short: "List the runs that wrote to a cluster",
		Long:  fmt.Sprintf("List the latest %d, newest first: when, who, which command, what was done and what failed.", state.MaxRuns),
		Example: `  upup get history -f cluster.yaml
  upup get history prod.example.com --region eu-west-1 -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, region, err := a.whereabouts(cmd.Context(), args, region, formatText, formatJSON)
			if err != nil {
				return err
			}
			history, err := a.env().History(cmd.Context(), name, region)
			if err != nil {
				return err
			}
			if a.output == formatJSON {
				return writeJSON(a, history)
			}
			return report.History(a.stdout, history.Runs)
		},
	}
	regionFlag(cmd, &region)
	return cmd
}
