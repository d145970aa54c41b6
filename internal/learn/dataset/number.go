package dataset

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

var (
	errEmptyCell      = errors.New("the cell is empty: fill it in or remove the row")
	errMissingValue   = errors.New("the cell marks a missing value: fill it in or remove the row")
	errNotNumber      = errors.New("the cell is not a plain number: features take no text, dates, units or thousands separators")
	errTooLarge       = errors.New("the number is infinite or too large for a float32")
	errScaledTooLarge = errors.New("the number is too large for a float32 once it is scaled")
)

// isMissingMark reports whether lower-case text is what programs write for no value.
func isMissingMark(text string) bool {
	switch text {
	case "nan", "na", "n/a", "#n/a", "<na>", "null", `\n`, "?":
		return true
	}
	return false
}

// parseNumber reads a decimal number, with a point or a comma, that fits a float32.
func parseNumber(text string) (float64, error) {
	value, err := strconv.ParseFloat(strings.Replace(strings.Replace(text, ",", ".", 1), "−", "-", 1), 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax), math.IsNaN(value), strings.ContainsAny(text, "xX_"):
		return 0, errNotNumber
	case !fitsFloat32(value):
		return 0, errTooLarge
	}
	return value, nil
}

// parsePlain is the quick way to read most cells: up to 15 digits, which a
// float64 holds exactly, so that one division rounds as strconv does.
func parsePlain(text string) (value float64, mark byte, ok bool) {
	digits, negative := strings.CutPrefix(text, "-")
	if len(digits) > 15 {
		return 0, 0, false
	}
	whole, divisor := int64(0), int64(1)
	for i := range len(digits) {
		switch c := digits[i]; {
		case c >= '0' && c <= '9':
			whole, ok = 10*whole+int64(c-'0'), true
			if mark != 0 {
				divisor *= 10
			}
		case (c == '.' || c == ',') && mark == 0:
			mark = c
		default:
			return 0, 0, false
		}
	}
	value = float64(whole) / float64(divisor)
	if negative {
		value = -value
	}
	return value, mark, ok
}

// looksGrouped reports whether the mark in a number could separate thousands, as in 12,345.
func looksGrouped(number string, mark byte) bool {
	before, after, _ := strings.Cut(strings.TrimLeft(number, "+-−"), string(rune(mark)))
	return len(before) >= 1 && len(before) <= 3 && before[0] != '0' && len(after) == 3 && !strings.ContainsAny(after, "eE")
}

// numberReader reads the feature cells of one file. It takes a point or a comma
// as the decimal mark, and holds the file to one of them.
type numberReader struct {
	mark byte
	// certain is set once the mark cannot be a thousands separator.
	certain bool
	// delimiter is the file's own. Semicolons suggest a locale where 1.234 is a whole number.
	delimiter rune
}

func (r *numberReader) read(cell string) (float32, error) {
	value, mark, ok := parsePlain(cell)
	if !ok {
		cell = strings.TrimSpace(cell)
		var err error
		if value, err = parseFeature(cell); err != nil {
			return 0, err
		}
		if i := strings.IndexAny(cell, ".,"); i >= 0 {
			mark = cell[i]
		}
	}
	switch {
	case mark == 0:
	case r.mark != 0 && mark != r.mark:
		return 0, errors.New("the file has numbers with points and numbers with commas: use one decimal mark and no thousands separators")
	case !r.certain:
		r.mark, r.certain = mark, mark == '.' && r.delimiter != ';' || !looksGrouped(cell, mark)
	}
	return float32(value), nil
}

// doubt returns an error while every mark so far could be a thousands separator.
func (r *numberReader) doubt() error {
	if r.mark == 0 || r.certain {
		return nil
	}
	return fmt.Errorf("%q could mark decimals or thousands: save the file with commas between cells, decimal points and no thousands separators", r.mark)
}

func parseFeature(text string) (float64, error) {
	value, err := parseNumber(text)
	if err == nil {
		return value, nil
	}
	switch text = strings.ToLower(text); {
	case text == "true":
		return 1, nil
	case text == "false":
		return 0, nil
	case text == "":
		return 0, errEmptyCell
	case isMissingMark(text):
		return 0, errMissingValue
	}
	return 0, err
}
