package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/run"
)

func (a *app) deleteCommand() *cobra.Command {
	var (
		options run.DeleteOptions
		region  string
	)
	cmd := &cobra.Command{
		Use:   "cluster [NAME]",
		Short: "Delete what upup owns of a cluster",
		Long: `List, and with --yes delete, every resource that the direct target owns. They are found by their tags,
so a name and a region are enough. What is shared, foreign or another target's stays, as do volumes that hold data.`,
		Example: `  upup delete cluster -f cluster.yaml
  upup delete cluster prod.example.com --region eu-west-1 --yes --delete-volumes`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, region, err := a.whereabouts(cmd.Context(), args, region, planFormats...)
			if err != nil {
				return err
			}
			result, err := a.env().Delete(cmd.Context(), name, region, options)
			return a.finish(result, err, options.Yes)
		},
	}
	cmd.Flags().BoolVarP(&options.Yes, "yes", "y", false, "delete, terminating every machine")
	cmd.Flags().BoolVar(&options.Volumes, "delete-volumes", false, "delete etcd's volumes, and those that outlive their machines")
	regionFlag(cmd, &region)
	return cmd
}

func regionFlag(cmd *cobra.Command, region *string) {
	cmd.Flags().StringVar(region, "region", "", "the cluster's region (default the manifest's, or the AWS configuration's)")
}

// whereabouts finds a cluster for a command that can do without its manifest.
// With a name and no -f, the default manifest counts only if it is that cluster's.
func (a *app) whereabouts(ctx context.Context, args []string, region string, formats ...string) (_, _ string, err error) {
	name, err := a.clusterName(args)
	if err := cmp.Or(err, a.format(formats...)); err != nil {
		return "", "", err
	}
	needsManifest := name == "" || a.files != nil
	if needsManifest || region == "" {
		cluster, err := a.cluster(args, formats...)
		if err == nil {
			a.picked = cluster
			return cluster.Name, cmp.Or(region, cluster.Region), nil
		} else if needsManifest {
			return "", "", err
		}
	}
	if region == "" {
		if region, err = cloud.ConfiguredRegion(ctx); region == "" {
			return "", "", cmp.Or(err, fmt.Errorf("the region of %s is not known: add --region, or pass its manifest with -f", name))
		}
	}
	return name, region, manifest.CheckClusterName(name)
}
