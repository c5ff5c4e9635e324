package main

import "github.com/spf13/cobra"

func (a *app) adoptCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "cluster [NAME]",
		Short: "Take over a cluster that kops built",
		Long: `Match the account to the manifest by kops's names and tags, and show where they differ. With --yes,
write ledger tags and the record, and nothing else. The groups keep the user data that kops gave them.`,
		Example: `  kops get -o yaml > cluster.yaml
  upup adopt cluster
  upup adopt cluster --yes`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cluster, err := a.cluster(args, planFormats...)
			if err != nil {
				return err
			}
			result, err := a.env().Adopt(cmd.Context(), cluster, yes)
			return a.finish(result, err, yes)
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "adopt the cluster")
	return cmd
}
