package dataset

import (
	"strings"
	"testing"
)

func TestKeyedTables(t *testing.T) {
	owner, err := LoadOwner(t.Context(), Source{Path: csvFile(t, "age,ID,kind\n30, 007 ,well\n\n50,7,ill\n"), Label: "Kind"}, "id")
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, *owner, Keyed{
		IDs: []string{"007", "7"}, Columns: []string{"age"}, Values: []float32{30, 50},
		Classes: []string{"ill", "well"}, Labels: []int32{1, 0},
	})

	for name, content := range map[string]string{
		"clean":                "id,iron,zinc\np1,1.5,7\np2,2.5,7\n",
		"European spreadsheet": "\ufeffLab results\r\niron;zinc;Id\r\n1,5;7;p1\r\n2,5;7;p2\r\n",
		"pandas":               ",id,iron,zinc\n0,p1,1.5,7\n1,p2,2.5,7\n",
		"gzip":                 string(gzipped(t, []byte("id\tiron\tzinc\np1 \t1.5\t7\np2\t2.5\t7"))),
	} {
		party, err := LoadParty(t.Context(), Source{Path: csvFile(t, content)}, "id")
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		wantEqual(t, *party, Keyed{IDs: []string{"p1", "p2"}, Columns: []string{"iron", "zinc"}, Values: []float32{1.5, 7, 2.5, 7}})
	}
}

func TestPartyErrorsNameTheCauseAndNoCell(t *testing.T) {
	for content, want := range map[string]string{
		"id,iron\nsecret1,1\nsecret2,2\n secret1 ,3\n": `line 4, column "id": duplicate id: line 2`,
		"key,iron\nsecret1,1\n":                        `no id column "id"`,
		"secret1,1\nsecret2,2\n":                       `no id column "id"`,
		"id,iron\n,1\n":                                "the id is empty",
		"id,iron\nsecret1,secret\n":                    `line 2, column "iron": the cell is not a plain number`,
		"id,iron\nsecret1\n":                           "the row ends at column 1",
		"id,iron,Iron\nsecret1,1,2\n":                  "the same name",
		"id;iron\nsecret1;1.234\n":                     "decimals or thousands",
		"id,iron\n":                                    "no rows",
	} {
		_, err := LoadParty(t.Context(), Source{Path: csvFile(t, content)}, "id")
		if wantError(t, err, want); strings.Contains(err.Error(), "secret") {
			t.Errorf("%v quotes a cell", err)
		}
	}
}

func TestOwnerNeedsTwoClasses(t *testing.T) {
	for content, want := range map[string]string{
		"id,kind\n1,a\n2,b\n3,c\n": `exactly two classes, but here is a third: "a", "b", "c"`,
		"id,kind\n1,a\n2,a\n":      `holds only "a"`,
		"id,kind\n1,a\n2,\n":       "the label is empty",
		"id,sort\n1,a\n":           `no label column "kind"`,
	} {
		_, err := LoadOwner(t.Context(), Source{Path: csvFile(t, content), Label: "kind"}, "id")
		wantError(t, err, want)
	}
}

func TestKeyedSources(t *testing.T) {
	path := csvFile(t, "id,kind\n1,a\n2,b\n")
	errorOf := func(_ *Keyed, err error) error { return err }
	wantError(t, errorOf(LoadOwner(t.Context(), Source{Path: path}, "id")), "set label")
	wantError(t, errorOf(LoadOwner(t.Context(), Source{Path: path, Label: "ID"}, "id")), "both the id and the label")
	wantError(t, errorOf(LoadParty(t.Context(), Source{Path: path, Label: "kind"}, "id")), "has no label")
	wantError(t, errorOf(LoadParty(t.Context(), Source{Path: path}, "")), "set id")
	wantError(t, errorOf(LoadParty(t.Context(), Source{Builtin: "digits"}, "id")), "CSV file with ids")
}
