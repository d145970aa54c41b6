package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	run := func() { os.Exit(Main()) }
	testscript.Main(m, map[string]func(){"fedauction": run, "kubectl-fedauction": run})
}

// TestScripts runs the commands in testdata/script as a user would.
func TestScripts(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("SAMPLES", filepath.Join(root, "config", "samples"))
			env.Setenv("INVITATION", filepath.Join(root, "internal", "tender", "testdata", "invitation-v1.json"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"edit": edit, "json": checkJSON, "await": await},
	})
}

// edit FROM TO OLD NEW... copies a file with the first of each OLD replaced. "\n" and "\r" stand
// for those characters, and an OLD that starts with "\n" is replaced everywhere.
func edit(ts *testscript.TestScript, _ bool, args []string) {
	text, unescape := ts.ReadFile(args[0]), strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\ufeff`, "\ufeff").Replace
	for pair := args[2:]; len(pair) > 0; pair = pair[2:] {
		old, count := unescape(pair[0]), 1
		if !strings.Contains(text, old) {
			ts.Fatalf("%s does not hold %q", args[0], old)
		}
		if strings.HasPrefix(old, "\n") {
			count = -1
		}
		text = strings.Replace(text, old, unescape(pair[1]), count)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(text), 0o600))
}

// json FILE PATH OPERATOR VALUE compares a value in a JSON file. A path is keys and indexes with
// dots between them, or "length". The operators are =, >= and <=.
func checkJSON(ts *testscript.TestScript, negated bool, args []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &value))
	for key := range strings.SplitSeq(args[1], ".") {
		list, isList := value.([]any)
		if index, err := strconv.Atoi(key); isList && err == nil {
			value = list[index]
		} else if isList && key == "length" {
			value = float64(len(list))
		} else {
			value = value.(map[string]any)[key]
		}
	}
	got, _ := json.Marshal(value)
	holds := strings.Trim(string(got), `"`) == args[3]
	if args[2] != "=" {
		bound, err := strconv.ParseFloat(args[3], 64)
		ts.Check(err)
		holds = args[2] == ">=" && value.(float64) >= bound || args[2] == "<=" && value.(float64) <= bound
	}
	if holds == negated {
		ts.Fatalf("%s is %s", args[1], got)
	}
}

// await FILE waits for a file to appear.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		_, err := os.Stat(ts.MkAbs(args[0]))
		if err == nil || time.Now().After(deadline) {
			ts.Check(err)
			return
		}
	}
}
