package vertical

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/fedauction/fedauction/internal/learn/dataset"
)

// block is a member's common rows in fixed point, by column. The owner's has two
// more columns after its own: ones for the bias, and the label as ±1.
type block struct {
	train, test     [][]int64
	mean, deviation []float64
	varying         int // columns that are not constant in training
}

// blockWidth returns the columns in the block of the member with this index.
func blockWidth(member, columns int) int {
	if member == 0 {
		return columns + 2
	}
	return columns
}

// checkTable confirms what the dataset package promises, and the limit on rows.
func checkTable(table *dataset.Keyed) error {
	switch {
	case len(table.IDs) > MaxRows:
		return fmt.Errorf("the table is over the limit of %d rows for vertical learning", MaxRows)
	case len(table.Values) != len(table.IDs)*len(table.Columns):
		return errors.New("the table does not have a value for each row and column")
	case slices.ContainsFunc(table.Values, func(v float32) bool { return !isFinite(float64(v)) }):
		return errors.New("the table has a value that is not a finite number")
	}
	return nil
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// varyingColumns counts the columns that are not constant in the whole table.
func varyingColumns(table *dataset.Keyed) int {
	width, varying := len(table.Columns), 0
	for column := range width {
		for at := column; at < len(table.Values); at += width {
			if table.Values[at] != table.Values[column] {
				varying++
				break
			}
		}
	}
	return varying
}

// newBlock standardises the given rows of a table on those for training. A column
// that is constant there becomes zeros, so that it never gets a weight.
func newBlock(table *dataset.Keyed, train, test []int) (*block, error) {
	b := &block{}
	for column := range table.Columns {
		value := func(row int) float64 { return float64(table.Values[row*len(table.Columns)+column]) }
		mean, deviation := meanAndDeviation(train, value)
		if deviation == 0 {
			b.add(train, test, func(int) float64 { return 0 })
			deviation = 1
		} else {
			b.add(train, test, func(row int) float64 { return (value(row) - mean) / deviation })
			b.varying++
		}
		b.mean, b.deviation = append(b.mean, mean), append(b.deviation, deviation)
	}
	if table.Labels != nil {
		b.add(train, test, func(int) float64 { return 1 })
		b.add(train, test, func(row int) float64 { return float64(2*table.Labels[row] - 1) })
	}
	return b, b.checkHeadroom()
}

// meanAndDeviation measures from the first value, so that a constant column has a
// deviation of exactly zero.
func meanAndDeviation(rows []int, value func(row int) float64) (mean, deviation float64) {
	first, total, squares := value(rows[0]), 0.0, 0.0
	for _, row := range rows {
		total += value(row) - first
	}
	mean = first + total/float64(len(rows))
	for _, row := range rows {
		squares += (value(row) - mean) * (value(row) - mean)
	}
	return mean, math.Sqrt(squares / float64(len(rows)))
}

func (b *block) add(train, test []int, value func(row int) float64) {
	fixed := func(rows []int) []int64 {
		column := make([]int64, len(rows))
		for i, row := range rows {
			column[i] = fixedValue(value(row))
		}
		return column
	}
	b.train, b.test = append(b.train, fixed(train)), append(b.test, fixed(test))
}

// checkHeadroom confirms the bound that keeps every encrypted sum within its slot.
func (b *block) checkHeadroom() error {
	for i, column := range b.train {
		room := maxSum(len(column))
		for _, value := range column {
			if room -= value * value; room < 0 {
				return fmt.Errorf("column %d is too large for the fixed-point sums", i+1)
			}
		}
	}
	return nil
}

// ownSums returns the lower triangle of the block's transpose times the block, by row.
func (b *block) ownSums(ctx context.Context) ([]int64, error) {
	triangle := make([]int64, triangleSize(len(b.train)))
	return triangle, each(ctx, len(b.train), func(i int) error {
		for j, other := range b.train[:i+1] {
			var sum int64
			for row, value := range b.train[i] {
				sum += value * other[row]
			}
			triangle[triangleSize(i)+j] = sum
		}
		return nil
	})
}

func triangleSize(width int) int { return width * (width + 1) / 2 }

// rowOf returns one row of values that are stored by column.
func rowOf(columns [][]int64, row int) []int64 {
	values := make([]int64, len(columns))
	for i, column := range columns {
		values[i] = column[row]
	}
	return values
}
