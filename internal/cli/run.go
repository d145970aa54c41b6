package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/fedauction/fedauction/internal/local"
	"github.com/fedauction/fedauction/internal/manifest"
	"github.com/fedauction/fedauction/internal/report"
)

// fileFlags are the manifests that a command reads.
type fileFlags struct{ files []string }

func (f *fileFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.files, "filename", "f", nil, "a manifest, a folder of them, or - for standard input (repeatable)")
	_ = cmd.MarkFlagRequired("filename")
}

// paths also takes plain arguments, which is what "-f *.yaml" turns into.
func (f *fileFlags) paths(args []string) []string { return append(f.files, args...) }

// localFlags say what to run on this machine.
type localFlags struct {
	fileFlags
	namespace string
	volumes   []string
	script    local.Script
	budgetDir string
}

func (f *localFlags) bind(cmd *cobra.Command) {
	f.fileFlags.bind(cmd)
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", "default", "the namespace of objects that name none")
	cmd.Flags().StringArrayVar(&f.volumes, "volume", nil, "the folder that stands for a claim, as `[NAMESPACE/]CLAIM=DIR` (repeatable)")
	cmd.Flags().StringVar(&f.budgetDir, "budget-dir", "", "the `DIR` that keeps the spend of privacy budgets (default $XDG_STATE_HOME/fedauction/budgets)")
}

func (f *localFlags) load(cmd *cobra.Command, args []string) (*local.Job, error) {
	volumes, err := local.ParseVolumes(f.volumes)
	if err != nil {
		return nil, err
	}
	set, err := manifest.Load(f.paths(args), cmd.InOrStdin(), f.namespace)
	if err != nil {
		return nil, err
	}
	job, err := local.New(set, volumes, f.script)
	if err == nil {
		job.BudgetDir = f.budgetDir
	}
	return job, err
}

func newRun() *cobra.Command {
	var flags localFlags
	var out string
	cmd := &cobra.Command{
		Use:     "run -f FILE_OR_DIR...",
		Short:   "Run a job on this machine",
		Long:    "Run a job's auction and training on this machine. Run again with the same --out, it carries on where it stopped.",
		Example: "  fedauction run -f job.yaml -f bids.yaml --volume records=data --out out/tumours",
		RunE: func(cmd *cobra.Command, args []string) error {
			job, err := flags.load(cmd, args)
			if err != nil {
				return err
			}
			defer printBalances(cmd, job)
			dir := out
			if out == "" {
				if dir, err = os.MkdirTemp("", "fedauction-"); err != nil {
					return err
				}
				defer func() { _ = os.RemoveAll(dir) }()
			}
			show := &runDisplay{display: display{cmd: cmd, job: job}}
			if err := job.Run(cmd.Context(), dir, show); err != nil {
				if cmd.Context().Err() != nil && out != "" {
					return errors.New("interrupted; run the same command again to carry on")
				}
				return err
			}
			show.finished()
			if out != "" {
				return printWritten(cmd, out)
			}
			show.printf("Nothing was saved: pass --out DIR to keep the model and the report.\n")
			return nil
		},
	}
	flags.bind(cmd)
	cmd.Flags().StringToIntVar(&flags.script.Joins, "join", nil, "hold a bid back until a round, as `BID=ROUND`; it enters the first auction from then on")
	cmd.Flags().StringToIntVar(&flags.script.Withdrawals, "withdraw", nil, "withdraw a bid before a round, as `BID=ROUND`")
	cmd.Flags().StringVar(&out, "out", "", "the `DIR` for the model, the report and the state to resume from")
	return cmd
}

func newPlan() *cobra.Command {
	var flags localFlags
	var output string
	cmd := &cobra.Command{
		Use:   "plan -f FILE_OR_DIR...",
		Short: "Show who would win a job's auction, and for how much",
		Long:  "Run a job's auction and negotiation without training. No bid's data is read.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if output != "" && output != "json" {
				return fmt.Errorf("--output %s: the only format is json", output)
			}
			job, err := flags.load(cmd, args)
			if err != nil {
				return err
			}
			defer printBalances(cmd, job)
			roster, err := job.Plan(cmd.Context())
			if err != nil {
				return err
			}
			show := display{cmd: cmd, job: job}
			if output == "json" {
				show.refusals(roster)
				return report.Write(cmd.OutOrStdout(), roster.Market())
			}
			show.auction(roster, len(roster.Current().Contracts))
			return nil
		},
	}
	flags.bind(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "json prints the first three keys of the report")
	return cmd
}
