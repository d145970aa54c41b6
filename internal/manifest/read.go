// Package manifest reads jobs and bids from files, with the defaults and the rules that the API
// server applies.
package manifest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// maxFileSize is far above a file of 10,000 sealed bids.
const maxFileSize = 256 << 20

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Document is one object in a file.
type Document struct {
	File string
	unstructured.Unstructured
}

// Documents reads the objects in files, in folders (their YAML and JSON files, as kubectl does) and
// on standard input.
func Documents(paths []string, stdin io.Reader) ([]Document, error) {
	var documents []Document
	for _, path := range paths {
		files, err := expand(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			text, err := ReadText(file, stdin)
			if err != nil {
				return nil, err
			}
			found, err := Parse(file, text)
			if err != nil {
				return nil, err
			}
			documents = append(documents, found...)
		}
	}
	return documents, nil
}

func expand(path string) ([]string, error) {
	if info, err := os.Stat(path); path == Stdin || err != nil || !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		if !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name()))) {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	if files == nil {
		return nil, fmt.Errorf("%s holds no .yaml, .yml or .json file", path)
	}
	return files, nil
}

// ReadText reads a file, or standard input, as UTF-8 or as its byte-order mark says.
func ReadText(file string, stdin io.Reader) ([]byte, error) {
	source := stdin
	if file != Stdin {
		opened, err := os.Open(file)
		if err != nil {
			return nil, err
		}
		defer func() { _ = opened.Close() }()
		source = opened
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err == nil && len(text) > maxFileSize {
		err = fmt.Errorf("%s is larger than the limit of %d MiB", file, maxFileSize>>20)
	}
	return text, err
}

// Parse splits YAML or JSON text into objects. It refuses duplicate keys.
func Parse(file string, text []byte) ([]Document, error) {
	var documents []Document
	// A lone CR ends a line in YAML but not for the splitter, which would pass over later documents.
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(lines)))
	for number := 1; ; number++ {
		part, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		var found []Document
		if err == nil {
			found, err = parseDocument(file, part)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: document %d: %w", displayName(file), number, err)
		}
		documents = append(documents, found...)
	}
}

func parseDocument(file string, text []byte) ([]Document, error) {
	encoded, err := yaml.YAMLToJSONStrict(text)
	if err != nil {
		return nil, err
	}
	var value any
	if err := json.Unmarshal(encoded, &value); err != nil || value == nil {
		return nil, err
	}
	items := []any{value}
	if list, ok := value.(map[string]any); ok && list["kind"] == "List" {
		items, _ = list["items"].([]any)
	}
	var documents []Document
	for _, item := range items {
		object, _ := item.(map[string]any)
		document := Document{File: file, Unstructured: unstructured.Unstructured{Object: object}}
		if document.GetKind() == "" || document.GetAPIVersion() == "" {
			return nil, errors.New("apiVersion and kind are required")
		}
		documents = append(documents, document)
	}
	return documents, nil
}

func displayName(file string) string {
	if file == Stdin {
		return "standard input"
	}
	return file
}

// Origin says where an object came from.
type Origin struct {
	File string
	Kind string
	Name string
}

// Wrap names the file and the object in front of an error that starts with a field.
func (o Origin) Wrap(err error) error {
	return fmt.Errorf("%s: %s %q: %w", displayName(o.File), o.Kind, o.Name, err)
}
