// Package dataset reads labelled data from CSV files, IDX folders, URLs and the
// built-in sets, and shares it out among simulated clients.
//
// The evaluation data defines a Schema, and all other data is read against it,
// so no statistic is ever taken from a client's rows.
package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
)

// The splits of a built-in set or an IDX folder.
const (
	Train = "Train"
	Test  = "Test"
)

// Source says where data is. Exactly one of Builtin, Path and URL is set.
type Source struct {
	// Builtin is "digits" or "breast-cancer".
	Builtin string `json:"builtin,omitempty"`
	// Path is a CSV file, which may be gzipped, or a folder of IDX files.
	Path string `json:"path,omitempty"`
	// URL is a CSV file served by HTTP or HTTPS.
	URL string `json:"url,omitempty"`
	// SHA256 is the checksum of the file at URL, in hexadecimal.
	SHA256 string `json:"sha256,omitempty"`
	// Split is Train or Test, or empty for the default. A CSV file has none.
	Split string `json:"split,omitempty"`
	// Label is the column of a CSV file that holds the class.
	Label string `json:"label,omitempty"`
	// Seed fixes which rows of a built-in set fall in each split.
	Seed int64 `json:"seed,omitempty"`
	// ID is the id column of a vertical table, which the caller passes to LoadOwner or LoadParty.
	ID string `json:"id,omitempty"`
}

// LoadEvaluation reads a job's evaluation data, by default the Test split, and
// derives the job's schema from it. Its errors may quote the data.
func LoadEvaluation(ctx context.Context, source Source) (*Set, Schema, error) {
	return load(ctx, source, cmp.Or(source.Split, Test), nil)
}

// Load reads a client's or a simulation's data, by default the Train split,
// and scales it by the schema. The set may be empty. Errors never hold a cell's
// value or a count of rows, so they are fit for a pod's status.
func Load(ctx context.Context, source Source, schema Schema) (*Set, error) {
	if err := schema.Validate(); err != nil {
		return nil, err
	}
	set, _, err := load(ctx, source, cmp.Or(source.Split, Train), &schema)
	return set, err
}

// load reads the source against a schema, or derives one if given is nil.
func load(ctx context.Context, source Source, split string, given *Schema) (*Set, Schema, error) {
	if err := source.validate(); err != nil {
		return nil, Schema{}, err
	}
	set, schema, err := source.read(ctx, split, given)
	if err == nil && given == nil {
		err = schema.Validate()
	}
	if err != nil {
		return nil, Schema{}, fmt.Errorf("%s: %w", source, err)
	}
	return set, schema, nil
}

// String names the source, without a URL's credentials or query.
func (s Source) String() string {
	switch {
	case s.Builtin != "":
		return "builtin " + s.Builtin
	case s.URL != "":
		return publicURL(s.URL)
	default:
		return s.Path
	}
}

func (s Source) validate() error {
	places := 0
	for _, place := range []string{s.Builtin, s.Path, s.URL} {
		if place != "" {
			places++
		}
	}
	switch {
	case places != 1:
		return errors.New("a data source needs exactly one of builtin, path and url")
	case s.SHA256 != "" && s.URL == "":
		return fmt.Errorf("%s: sha256 applies only to a url", s)
	case s.Split != "" && s.Split != Train && s.Split != Test:
		return fmt.Errorf("%s: split must be %s or %s, not %q", s, Train, Test, s.Split)
	}
	return nil
}

func (s Source) read(ctx context.Context, split string, given *Schema) (*Set, Schema, error) {
	isFolder := false
	if s.Path != "" {
		info, err := os.Stat(s.Path)
		if err != nil {
			return nil, Schema{}, withoutPath(err)
		}
		isFolder = info.IsDir()
	}
	switch {
	case s.Builtin == "" && !isFolder:
		return s.readCSV(ctx, given)
	case s.Label != "":
		return nil, Schema{}, errors.New("label applies only to a CSV file: a builtin or an IDX folder has its own labels")
	case isFolder:
		return readImages(ctx, s.Path, split, given)
	default:
		return readBuiltin(ctx, s.Builtin, split, s.Seed, given)
	}
}

func (s Source) readCSV(ctx context.Context, given *Schema) (*Set, Schema, error) {
	if s.Split != "" {
		return nil, Schema{}, errors.New("split applies only to a builtin or an IDX folder: a CSV file is used whole")
	}
	file, err := s.open(ctx)
	if err != nil {
		return nil, Schema{}, err
	}
	defer file.close()
	label := s.Label
	if given != nil {
		label = cmp.Or(label, given.Label)
	}
	set, schema, err := readTable(file, label, given)
	if err == nil && given == nil {
		err = set.standardise(&schema)
	}
	return set, schema, err
}

func (s Source) open(ctx context.Context) (*stream, error) {
	if s.URL == "" {
		return openFile(ctx, s.Path)
	}
	content, err := newDownloader().fetch(ctx, s.URL, s.SHA256)
	if err != nil {
		return nil, err
	}
	return openBytes(ctx, content)
}
