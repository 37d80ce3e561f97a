package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti-ops/tutti/plan"
)

func (a *app) runCommand() *cobra.Command {
	var (
		f        jobFlags
		ensemble string
		save     bool
	)
	cmd := &cobra.Command{
		Use:   "run [flags] [-- COMMAND...]",
		Short: "Run one operation, a declared workflow or a command in an ensemble",
		Example: `  tutti run --operation Backup.snapshot --instance db --save
  tutti run -- printenv KUBECONFIG`,
		RunE: func(cmd *cobra.Command, args []string) error {
			o := &f.options
			ways := []string{o.Operation, o.Workflow, strings.Join(args, "") + o.Module}
			if given := slices.DeleteFunc(ways, func(s string) bool { return s == "" }); len(given) != 1 {
				return exit{exitUsage, errors.New("give one of --operation, --workflow and a command")}
			}
			if o.Command = args; o.Workflow == "" {
				o.Workflow, f.skipSave = plan.Run, !save
			}
			return a.job(cmd.Context(), ensemble, &f)
		},
	}
	flags := cmd.Flags()
	f.addCommon(flags)
	f.addControl(flags)
	flags.StringVar(&ensemble, "ensemble", "", "the ensemble's `PATH` or alias")
	flags.BoolVar(&save, "save", false, "record the job, and keep the attributes that it sets")
	flags.StringVar(&f.options.Operation, "operation", "", "run the operation `NAME` on each instance that has it")
	flags.StringVar(&f.options.Workflow, "workflow", "", "run and record the workflow `NAME` that the ensemble declares")
	flags.StringVar(&f.options.Host, "host", "", "run it on the instance `NAME`, through Ansible")
	flags.StringVar(&f.options.Module, "module", "", "run the command through the Ansible module `NAME`")
	return cmd
}
