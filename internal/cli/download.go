package cli

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/fedauction/fedauction/controllers/download"
	"github.com/fedauction/fedauction/internal/report"
)

func newDownload() *cobra.Command {
	var cluster clusterFlags
	var request download.Request
	cmd := &cobra.Command{
		Use:     "download JOB --out DIR",
		Short:   "Fetch a finished job's model and report from the cluster",
		Long:    "Fetch a finished job's model and report. This also works after the job is deleted, if its volume was retained.",
		Example: "  fedauction download tumours -n lab --out out/tumours",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, config, err := cluster.connect()
			if err != nil {
				return err
			}
			request.Job.Name, request.Settled = args[0], func() {
				cmd.PrintErrf("The job was settled after its report was written: %s has the final pay.\n", filepath.Join(request.Dir, report.SettlementFile))
			}
			if request.Job.Namespace, err = cluster.currentNamespace(); err != nil {
				return err
			}
			if err := download.Fetch(cmd.Context(), c, config, request); err != nil {
				return err
			}
			return printWritten(cmd, request.Dir)
		},
	}
	cluster.bind(cmd, "the job's namespace")
	cmd.Flags().StringVar(&request.Dir, "out", "", "the `DIR` for the model and the report")
	cmd.Flags().StringVar(&request.Claim, "claim", "", "the volume to read, where jobs of this name have left several")
	cmd.Flags().StringVar(&request.Image, "image", "", "the image of the pod that reads the volume, in place of the job's")
	_ = cmd.MarkFlagRequired("out")
	return cmd
}

func printWritten(cmd *cobra.Command, dir string) error {
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s and %s.\n", filepath.Join(dir, report.ModelFile), filepath.Join(dir, report.ReportFile))
	return err
}

// newReader returns the command of download's pod, which idles until download runs it with --send.
func newReader() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use: "reader", Short: "Serve a job's volume to download", Args: cobra.NoArgs, Hidden: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if dir != "" {
				return download.Send(cmd.OutOrStdout(), dir)
			}
			<-cmd.Context().Done()
			return nil
		},
	}
	cmd.Flags().StringVar(&dir, "send", "", "write the outputs in this folder to standard output")
	return cmd
}
