package dataset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// Keyed is a table whose rows have ids, for vertical learning. Values are as in
// the file, not scaled.
type Keyed struct {
	// IDs are trimmed, distinct and not empty.
	IDs []string
	// Columns names every column but the id and the label.
	Columns []string
	// Values holds the rows one after another, with a value for each column.
	Values []float32
	// Classes are the two labels, sorted, and Labels each row's index into them.
	// Only the owner's table has them.
	Classes []string
	Labels  []int32
}

// LoadOwner reads the table of a vertical job's owner: a CSV file with the id
// column, source.Label with exactly two classes, and any number of numeric
// columns. Its errors may quote the header and the classes, but no other cell.
func LoadOwner(ctx context.Context, source Source, id string) (*Keyed, error) {
	if source.Label == "" {
		return nil, fmt.Errorf("%s: set label to the column that holds the class", source)
	}
	return loadKeyed(ctx, source, id)
}

// LoadParty reads the table of a vertical bid: a CSV file with the id column and
// numeric columns. Its errors never hold an id or a cell's value.
func LoadParty(ctx context.Context, source Source, id string) (*Keyed, error) {
	if source.Label != "" {
		return nil, fmt.Errorf("%s: a vertical bid has no label: the job's owner holds it", source)
	}
	return loadKeyed(ctx, source, id)
}

func loadKeyed(ctx context.Context, source Source, id string) (*Keyed, error) {
	if err := source.validate(); err != nil {
		return nil, err
	}
	table, err := source.readKeyed(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return table, nil
}

func (s Source) readKeyed(ctx context.Context, id string) (*Keyed, error) {
	switch {
	case s.Builtin != "" || s.Split != "":
		return nil, errors.New("vertical learning takes a whole CSV file with ids, so no builtin or split")
	case nameKey(id) == "":
		return nil, errors.New("set id to the column that identifies a row")
	case nameKey(id) == nameKey(s.Label):
		return nil, fmt.Errorf("column %q cannot be both the id and the label", id)
	}
	file, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	defer file.close()
	r, err := newKeyedReader(file, id, s.Label)
	if err != nil {
		return nil, err
	}
	for {
		cells, filled, err := r.records.next()
		if errors.Is(err, io.EOF) {
			return r.finish()
		}
		if err == nil {
			err = r.addKeyed(cells, filled)
		}
		if err != nil {
			return nil, err
		}
	}
}

// keyedReader turns the rows of a CSV file into a keyed table.
type keyedReader struct {
	tableReader
	idAt  int
	lines map[string]int // on which each id is
	table Keyed
}

func newKeyedReader(file io.Reader, id, label string) (*keyedReader, error) {
	wanted := map[string]bool{nameKey(id): true, nameKey(label): true}
	delete(wanted, "")
	records, header, err := openTable(file, wanted)
	if err != nil {
		return nil, err
	}
	idAt, found := header.positions[nameKey(id)]
	switch {
	case !header.isUTF8():
		return nil, errNotUTF8
	case !found: // This row may be data, so it is not quoted.
		return nil, fmt.Errorf("there is no id column %q: set id to the column that identifies a row", id)
	}
	r := &keyedReader{idAt: idAt, lines: map[string]int{}}
	r.records, r.header, r.private = records, header, true
	r.numbers.delimiter = records.csv.Comma
	r.schema.Label = label
	r.schema.Columns = slices.DeleteFunc(header.named(), func(name string) bool { return wanted[nameKey(name)] })
	if len(r.schema.Columns) > MaxColumns {
		return nil, fmt.Errorf("%d columns are over the limit of %d", len(r.schema.Columns), MaxColumns)
	}
	for i, name := range r.schema.Columns {
		if err := checkName(name); err != nil {
			return nil, fmt.Errorf("feature %d: %w", i+1, err)
		}
	}
	if label == "" {
		label = id // The checks of a row's width need some used column here.
	} else if _, found := header.positions[nameKey(label)]; !found {
		return nil, fmt.Errorf("there is no label column %q; the columns are %s", label, quoteList(header.named()))
	} else {
		r.classes = newClassIndex(nil)
	}
	r.labelAt, r.columnsAt, err = header.locate(label, r.schema.Columns)
	return r, err
}

func (r *keyedReader) addKeyed(cells []string, filled int) error {
	if err := r.checkWidth(cells, filled); err != nil {
		return err
	}
	table, width := &r.table, len(r.columnsAt)
	if err := checkSize(int64(len(table.IDs))+1, 4*int64(width)); err != nil {
		return err
	}
	id := strings.Clone(strings.TrimSpace(cells[r.idAt]))
	if err := r.checkID(id); err != nil {
		return r.cellError(r.header.names[r.idAt], "", err)
	}
	r.lines[id], table.IDs = r.records.line, append(table.IDs, id)
	if r.classes != nil {
		label, err := r.classes.find(cells[r.labelAt])
		if err == nil && label > 1 {
			err = fmt.Errorf("vertical learning takes exactly two classes, but here is a third: %s", quoteList(r.classes.names))
		}
		if err != nil {
			return r.cellError(r.schema.Label, "", err)
		}
		table.Labels = append(table.Labels, label)
	}
	table.Values = append(table.Values, make([]float32, width)...)
	return r.readFeatures(table.Values[len(table.Values)-width:], cells)
}

func (r *keyedReader) checkID(id string) error {
	switch first, repeated := r.lines[id]; {
	case id == "":
		return errors.New("the id is empty")
	case len(id) > maxNameBytes:
		return fmt.Errorf("the id is over the limit of %d bytes", maxNameBytes)
	case !utf8.ValidString(id):
		return errNotUTF8
	case repeated:
		return fmt.Errorf("duplicate id: line %d has the same one, and each id may have only one row", first)
	}
	return nil
}

func (r *keyedReader) finish() (*Keyed, error) {
	table := r.table
	table.Columns = r.schema.Columns
	switch {
	case r.numbers.doubt() != nil:
		return nil, r.doubt
	case len(table.IDs) == 0:
		return nil, errors.New("there are no rows below the header")
	case r.classes == nil:
		return &table, nil
	}
	if table.Classes = r.classes.sorted(table.Labels); len(table.Classes) != 2 {
		return nil, fmt.Errorf("column %q holds only %q, but vertical learning takes exactly two classes", r.schema.Label, table.Classes[0])
	}
	return &table, nil
}
