package aggregator

import (
	"cmp"
	"encoding/json"
	"io"
	"path/filepath"

	"github.com/fedauction/fedauction/internal/learn/metrics"
	"github.com/fedauction/fedauction/internal/learn/safetensors"
	"github.com/fedauction/fedauction/internal/report"
	"github.com/fedauction/fedauction/workers/volume"
)

// modelVersion is the format of the model file's metadata.
const modelVersion = "1"

// writeOutputs derives the model file and the report from the checkpoint, so it can be repeated
// after a crash. A job that has committed no round has none.
func (f *Federation) writeOutputs() error {
	if len(f.books.Rounds) == 0 {
		return nil
	}
	// A vertical job has a model only after its last session.
	if session := f.books.Session; session == nil || session.Model != nil {
		if err := volume.Replace(filepath.Join(f.home.dir, report.ModelFile), f.writeModel); err != nil {
			return err
		}
	}
	return volume.Replace(filepath.Join(f.home.dir, report.ReportFile), f.writeReport)
}

func (f *Federation) writeModel(w io.Writer) error {
	if session := f.books.Session; session != nil {
		return writeVerticalModel(w, session.Model)
	}
	schema := f.roster.Plan.Schema
	metadata := map[string]string{"architecture": f.model.Spec().Architecture}
	structured := map[string]any{"layers": f.model.Layers(), "input": f.model.Spec().Input, "classes": schema.Classes}
	if len(schema.Columns) > 0 {
		metadata["label"] = schema.Label
		structured["columns"] = schema.Columns
		structured["scaling"] = map[string]any{"mean": schema.Mean, "deviation": schema.Deviation}
	} else {
		structured["scaling"] = map[string]any{"mean": 0, "deviation": 255}
	}
	var tensors []safetensors.Tensor
	for _, t := range f.model.Tensors() {
		tensors = append(tensors, safetensors.Tensor(t))
	}
	return writeTensors(w, tensors, f.weights, metadata, structured)
}

// writeTensors writes a model file. Its metadata can hold only text, so structured values go in as JSON.
func writeTensors(w io.Writer, tensors []safetensors.Tensor, values []float32, metadata map[string]string, structured map[string]any) error {
	metadata["format"], metadata["version"] = "pt", modelVersion
	for key, value := range structured {
		encoded, err := json.Marshal(value)
		if err != nil {
			return err
		}
		metadata[key] = string(encoded)
	}
	return safetensors.Write(w, tensors, values, metadata)
}

func (f *Federation) writeReport(w io.Writer) error {
	roster := f.roster
	clients, err := roster.Statements(f.books.Accounts)
	if err != nil {
		return err
	}
	whole := report.Report{
		Market: roster.Market(), Version: report.Version, Currency: roster.Currency,
		Outcome: cmp.Or(string(f.books.Outcome), "Suspended"), Failure: f.books.Failure,
		Paid: roster.Paid(f.books.Accounts), Clients: clients, Rounds: f.books.Rounds,
	}
	if session := f.books.Session; session != nil {
		whole.Final, whole.Vertical = session.Joint.Scores, &report.Vertical{
			Baseline: session.Baseline.Scores, ROC: session.Joint.ROC, BaselineROC: session.Baseline.ROC,
			TrainRows: session.Rows.Train, TestRows: session.Rows.Test,
		}
	} else {
		whole.Final = metrics.Full(f.logits(), f.home.evaluation.Labels(), roster.Plan.Model.Classes)
	}
	if f.books.Outcome != "" {
		f.auc = whole.Final.AUC
	}
	return report.Write(w, whole)
}
