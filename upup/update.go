package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/upup/upup/pkg/report"
	"github.com/upup/upup/pkg/run"
	"github.com/upup/upup/pkg/tags"
)

const (
	targetDirect         = "direct"
	targetTerraform      = "terraform"
	targetCloudFormation = "cloudformation"
)

// targetFlags lists the targets that each of these flags means something to.
var targetFlags = map[string][]string{
	"instance-group": {targetDirect}, "prune": {targetDirect}, "allow-terminate": {targetDirect},
	"out": {targetTerraform, targetCloudFormation}, "import": {targetTerraform}, "split": {targetCloudFormation},
}

func (a *app) updateCommand() *cobra.Command {
	var (
		target string
		live   run.UpdateOptions
		files  run.RenderOptions
	)
	cmd := &cobra.Command{
		Use:   "cluster [NAME]",
		Short: "Make a cluster's infrastructure match its manifest",
		Long: `Plan, and with --yes apply, the changes that make the account match the manifest; or write the
cluster as Terraform or CloudFormation. A tag edit reaches running machines and replaces none.`,
		Example: `  upup update cluster -f cluster.yaml
  upup update cluster -f cluster.yaml --yes
  upup update cluster -f manifests/ --instance-group nodes --yes
  upup update cluster --target=terraform --out out/terraform
  kops get -o yaml | upup update cluster -f - -o json --detailed-exitcode`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			owner, known := map[string]tags.Owner{targetDirect: tags.Direct, targetTerraform: tags.Terraform, targetCloudFormation: tags.CloudFormation}[target]
			if !known {
				return fmt.Errorf("--target %q is not a target: use direct, terraform or cloudformation", target)
			}
			for _, name := range slices.Sorted(maps.Keys(targetFlags)) {
				if cmd.Flags().Changed(name) && !slices.Contains(targetFlags[name], target) {
					return fmt.Errorf("--%s does not apply to the %s target: leave it out, or use --target=%s", name, target, targetFlags[name][0])
				}
			}
			if owner != tags.Direct {
				files.Target, files.Out = owner, cmp.Or(files.Out, filepath.Join("out", target))
				return a.render(cmd.Context(), args, files)
			}
			cluster, err := a.cluster(args, planFormats...)
			if err != nil {
				return err
			}
			result, err := a.env().Update(cmd.Context(), cluster, live)
			return a.finish(result, err, live.Yes)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&target, "target", targetDirect, "direct, terraform or cloudformation")
	flags.BoolVarP(&live.Yes, "yes", "y", false, "apply the plan")
	groupsFlag(cmd, &live.Groups)
	flags.BoolVar(&live.Prune, "prune", false, "delete what has left the manifest")
	flags.BoolVar(&live.AllowTerminate, "allow-terminate", false, "allow changes that terminate running machines")
	flags.StringVar(&files.Out, "out", "", "the folder for a file target (default out/TARGET)")
	flags.BoolVar(&files.Import, "import", false, "read the account, and write Terraform import blocks for what is live")
	flags.BoolVar(&files.Split, "split", false, "put new groups in CloudFormation stacks of their own")
	cobra.CheckErr(errors.Join(
		cmd.RegisterFlagCompletionFunc("target", choices(targetDirect, targetTerraform, targetCloudFormation)),
		cmd.MarkFlagDirname("out"),
	))
	return cmd
}

// groupsFlag adds --instance-group. An empty name is kept, and later refused, so that it cannot read as "every group".
func groupsFlag(cmd *cobra.Command, groups *[]string) {
	cmd.Flags().Func("instance-group", "limit the run to the group with this `name`; repeatable", func(names string) error {
		*groups = append(*groups, strings.Split(names, ",")...)
		return nil
	})
}

func (a *app) render(ctx context.Context, args []string, options run.RenderOptions) error {
	cluster, err := a.cluster(args, formatText, formatJSON)
	if err != nil {
		return err
	}
	out, err := a.env().Render(ctx, cluster, options)
	if err != nil {
		return err
	}
	a.notice(out.Notices...)
	a.pending = len(out.Changed) > 0
	if a.output == formatJSON {
		return report.JSON(a.stdout, out)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Wrote %s to %s; %d changed.\n", report.Count(len(out.Files)+1, "file"), out.Out, len(out.Changed))
	for _, stack := range out.Stacks {
		fmt.Fprintf(&text, "  %s: %s, %d bytes\n", stack.File, report.Count(stack.Resources, "resource"), len(stack.Body))
	}
	if out.Imported > 0 {
		fmt.Fprintf(&text, "%s will be imported. After the apply, the direct target refuses this cluster.\n", report.Count(out.Imported, "resource"))
	}
	commands := strings.Join(out.Commands, "\n  ")
	if strings.Contains(commands, "${") {
		fmt.Fprintf(&text, "To deploy it, set the variables in capitals (BUCKET is any S3 bucket of yours in %s) and run:\n  %s\n", cluster.Region, commands)
	} else {
		fmt.Fprintf(&text, "To deploy it, run:\n  %s\n", commands)
	}
	text.WriteString("That cannot reach running machines: after a tag edit, follow it with `upup retag --yes`.\n")
	_, err = io.WriteString(a.stdout, report.Safe(text.String()))
	return err
}
