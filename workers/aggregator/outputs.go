package aggregator

import (
	"encoding/json"
	"io"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/fedauction/fedauction/internal/learn/safetensors"
	"github.com/fedauction/fedauction/internal/report"
	"github.com/fedauction/fedauction/workers/protocol"
	"github.com/fedauction/fedauction/workers/volume"
)

// modelVersion is the format of the model file's metadata.
const modelVersion = "1"

// writeOutputs derives the model file and the report from the final checkpoint, so it can be
// repeated after a crash.
func (f *Federation) writeOutputs() error {
	if err := volume.Replace(filepath.Join(f.home.dir, report.ModelFile), f.writeModel); err != nil {
		return err
	}
	return volume.Replace(filepath.Join(f.home.dir, report.ReportFile), f.writeReport)
}

func (f *Federation) writeModel(w io.Writer) error {
	schema := f.roster.Plan.Schema
	metadata := map[string]string{"format": "pt", "version": modelVersion, "architecture": f.model.Spec().Architecture}
	structured := map[string]any{"layers": f.model.Layers(), "input": f.model.Spec().Input, "classes": schema.Classes}
	if len(schema.Columns) > 0 {
		metadata["label"] = schema.Label
		structured["columns"] = schema.Columns
		structured["scaling"] = map[string]any{"mean": schema.Mean, "deviation": schema.Deviation}
	} else {
		structured["scaling"] = map[string]any{"mean": 0, "deviation": 255}
	}
	for key, value := range structured {
		encoded, err := json.Marshal(value)
		if err != nil {
			return err
		}
		metadata[key] = string(encoded)
	}
	var tensors []safetensors.Tensor
	for _, t := range f.model.Tensors() {
		tensors = append(tensors, safetensors.Tensor(t))
	}
	return safetensors.Write(w, tensors, f.weights, metadata)
}

func (f *Federation) writeReport(w io.Writer) error {
	roster := f.roster
	clients := make([]report.Client, len(roster.Auction.Winners))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, contract := range roster.Auction.Winners {
		group.Go(func() (err error) {
			clients[i], err = roster.Plan.Account(contract, f.books.Delivered[i])
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return report.Write(w, report.Report{
		Market: report.NewMarket(roster.Job, roster.Budget, roster.Auction), Version: report.Version, Currency: roster.Currency,
		Paid: roster.Paid(protocol.Progress{Delivered: f.books.Delivered}), Clients: clients,
		Rounds: f.books.Rounds, Final: *f.books.Final,
	})
}
