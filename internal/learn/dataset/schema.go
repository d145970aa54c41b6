package dataset

import (
	"errors"
	"fmt"
	"math"
)

// Schema describes the data of a job. The evaluation data defines it.
type Schema struct {
	// Label is the column of a table that holds the class.
	Label string `json:"label,omitempty"`
	// Columns are the features of a table, in the order that a model takes them.
	Columns []string `json:"columns,omitempty"`
	// Shape is [features], or [channels, height, width] for images.
	Shape []int `json:"shape"`
	// Classes are sorted, by value if all are numbers. A label is an index into them.
	Classes []string `json:"classes"`
	// Mean and Deviation standardise each column, as (value − mean) / deviation.
	Mean      []float32 `json:"mean,omitempty"`
	Deviation []float32 `json:"deviation,omitempty"`
}

// Features returns the number of values in a row, for a valid schema.
func (s Schema) Features() int {
	features := 1
	for _, length := range s.Shape {
		features *= length
	}
	return features
}

// Validate checks that the schema is consistent and within the limits. It is
// safe to call on a schema from an untrusted peer.
func (s Schema) Validate() error {
	for _, check := range []func() error{s.checkShape, s.checkClasses, s.checkColumns} {
		if err := check(); err != nil {
			return fmt.Errorf("invalid schema: %w", err)
		}
	}
	return nil
}

func (s Schema) isTable() bool { return len(s.Columns) > 0 }

func (s Schema) checkShape() error {
	if len(s.Shape) != 1 && len(s.Shape) != 3 {
		return fmt.Errorf("the shape needs 1 or 3 lengths, not %d", len(s.Shape))
	}
	features := 1
	for _, length := range s.Shape {
		if length < 1 || length > MaxFeatures/features {
			return fmt.Errorf("the shape must hold between 1 and %d values", MaxFeatures)
		}
		features *= length
	}
	return nil
}

func (s Schema) checkClasses() error {
	if len(s.Classes) < 2 || len(s.Classes) > MaxClasses {
		return fmt.Errorf("there must be between 2 and %d classes, not %d", MaxClasses, len(s.Classes))
	}
	return checkNames("class", s.Classes, classKey)
}

func (s Schema) checkColumns() error {
	switch columns := len(s.Columns); {
	case len(s.Mean) != columns || len(s.Deviation) != columns:
		return fmt.Errorf("%d columns have %d means and %d deviations", columns, len(s.Mean), len(s.Deviation))
	case columns == 0 && (len(s.Shape) != 3 || s.Label != ""):
		return errors.New("a table needs columns")
	case columns == 0:
		return nil
	case columns > MaxColumns:
		return fmt.Errorf("%d columns are over the limit of %d", columns, MaxColumns)
	case columns != s.Features():
		return fmt.Errorf("%d columns do not fill the shape %v", columns, s.Shape)
	}
	if err := checkNames("column", append([]string{s.Label}, s.Columns...), nameKey); err != nil {
		return err
	}
	for i, name := range s.Columns {
		if !fitsFloat32(float64(s.Mean[i])) || !fitsFloat32(float64(s.Deviation[i])) || s.Deviation[i] <= 0 {
			return fmt.Errorf("column %q needs a finite mean and a finite deviation above 0", name)
		}
	}
	return nil
}

func checkNames(kind string, names []string, key func(string) string) error {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if err := checkName(name); err != nil {
			return fmt.Errorf("%s %.60q: %w", kind, name, err)
		}
		k := key(name)
		switch {
		case k == "":
			return fmt.Errorf("a %s has no name", kind)
		case seen[k]:
			return fmt.Errorf("%s %q appears twice", kind, name)
		}
		seen[k] = true
	}
	return nil
}

// scale standardises a row in place. It returns the first column whose result
// does not fit a float32, or -1.
func (s Schema) scale(row []float32) int {
	for i, value := range row {
		scaled := (float64(value) - float64(s.Mean[i])) / float64(s.Deviation[i])
		if !fitsFloat32(scaled) {
			return i
		}
		row[i] = float32(scaled)
	}
	return -1
}

// fitsFloat32 reports whether v rounds to a finite float32.
func fitsFloat32(v float64) bool { return math.Abs(v) < 0x1.ffffffp127 }
