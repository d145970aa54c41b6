package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
)

// tableReader turns the rows of a CSV file into a set.
type tableReader struct {
	records *records
	header  *header
	schema  Schema
	// private is set for data that is read against a given schema, whose values no error may quote.
	private bool

	labelAt   int
	columnsAt []int
	// width is the number of cells in the first row.
	width   int
	classes *classIndex
	numbers numberReader
	// doubt is the first number whose mark could separate thousands.
	doubt error
	set   *Set
}

// readTable reads a CSV file and scales it by the given schema. With none, it
// derives one and leaves the mean, the deviation and the scaling to the caller.
func readTable(file io.Reader, label string, given *Schema) (*Set, Schema, error) {
	t, err := newTableReader(file, label, given)
	if err != nil {
		return nil, Schema{}, err
	}
	for {
		cells, filled, err := t.records.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = t.add(cells, filled)
		}
		if err != nil {
			return nil, Schema{}, err
		}
	}
	if t.numbers.doubt() != nil {
		return nil, Schema{}, t.doubt
	}
	if given == nil {
		switch t.schema.Classes = t.classes.sorted(t.set.labels); len(t.schema.Classes) {
		case 0:
			return nil, Schema{}, errors.New("there are no rows below the header")
		case 1:
			return nil, Schema{}, fmt.Errorf("column %q holds only %q, but evaluation data needs at least two classes",
				t.schema.Label, t.schema.Classes[0])
		}
	}
	return t.set, t.schema, nil
}

func newTableReader(file io.Reader, label string, given *Schema) (*tableReader, error) {
	t := &tableReader{private: given != nil}
	if given != nil {
		if !given.isTable() {
			return nil, errors.New("this is a table, but the job's evaluation data is IDX images")
		}
		t.schema = *given
		t.schema.Label = label
	}
	wanted := map[string]bool{nameKey(label): true}
	for _, name := range t.schema.Columns {
		wanted[nameKey(name)] = true
	}
	delete(wanted, "")
	var err error
	if t.records, t.header, err = openTable(file, wanted); err != nil {
		return nil, err
	}
	if given == nil {
		if t.schema, err = t.header.define(label); err != nil {
			return nil, err
		}
	}
	if t.labelAt, t.columnsAt, err = t.header.locate(label, t.schema.Columns); err != nil {
		return nil, err
	}
	t.classes = newClassIndex(t.schema.Classes)
	t.numbers.delimiter = t.records.csv.Comma
	t.set = newTableSet(len(t.schema.Columns))
	return t, nil
}

// openTable reads a CSV file up to and including its header.
func openTable(file io.Reader, wanted map[string]bool) (*records, *header, error) {
	records, err := openRecords(file, wanted)
	if err != nil {
		return nil, nil, err
	}
	cells, filled, err := records.next()
	if errors.Is(err, io.EOF) {
		return nil, nil, errors.New("the file is empty: it needs at least a header")
	}
	if err != nil {
		return nil, nil, err
	}
	return records, newHeader(cells[:filled]), nil
}

// add adds a row, whose cells are blank from filled on.
func (t *tableReader) add(cells []string, filled int) error {
	if err := t.checkWidth(cells, filled); err != nil {
		return err
	}
	if err := checkSize(int64(t.set.Len())+1, 4*int64(t.set.features)); err != nil {
		return err
	}
	label, err := t.classes.find(cells[t.labelAt])
	if err != nil {
		return t.cellError(t.schema.Label, cells[t.labelAt], err)
	}
	row := t.set.grow(label)
	if err := t.readFeatures(row, cells); err != nil {
		return err
	}
	if t.private {
		if column := t.schema.scale(row); column >= 0 {
			return t.cellError(t.schema.Columns[column], "", errScaledTooLarge)
		}
	}
	return nil
}

func (t *tableReader) readFeatures(row []float32, cells []string) (err error) {
	for column, at := range t.columnsAt {
		if row[column], err = t.numbers.read(cells[at]); err != nil {
			return t.cellError(t.schema.Columns[column], cells[at], err)
		}
		if !t.numbers.certain && t.doubt == nil && t.numbers.doubt() != nil {
			t.doubt = t.cellError(t.schema.Columns[column], cells[at], t.numbers.doubt())
		}
	}
	return nil
}

func (t *tableReader) checkWidth(cells []string, filled int) error {
	t.width = cmp.Or(t.width, len(cells))
	switch columns := len(t.header.names); {
	case len(cells) < columns:
		return fmt.Errorf("line %d: the row ends at column %d, but the header has %d", t.records.line, len(cells), columns)
	case filled > columns:
		return fmt.Errorf("line %d: the row runs to column %d, but the header has %d", t.records.line, filled, columns)
	case len(cells) != t.width && t.labelAt != columns-1 && !slices.Contains(t.columnsAt, columns-1):
		// The last column is unused and may be blank, so only the width shows that cells have shifted.
		return fmt.Errorf("line %d: the row has %d cells, but the first row has %d", t.records.line, len(cells), t.width)
	}
	for _, at := range t.header.gaps {
		if !isBlank(cells[at]) {
			return fmt.Errorf("line %d, column %d: the cell has a value, but its column has no name", t.records.line, at+1)
		}
	}
	return nil
}

func (t *tableReader) cellError(column, cell string, cause error) error {
	if t.private || isBlank(cell) {
		return fmt.Errorf("line %d, column %q: %w", t.records.line, column, cause)
	}
	if errors.Is(cause, errNotNumber) {
		cause = fmt.Errorf("%w; every column of evaluation data but the label is a feature", cause)
	}
	return fmt.Errorf("line %d, column %q, value %.60q: %w", t.records.line, column, cell, cause)
}
