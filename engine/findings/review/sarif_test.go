package review

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"certus/engine/record"
)

var edited = record.Change{Files: []record.ChangedFile{{Path: "src/a b.py", Added: []record.Lines{{First: 2, Last: 4}}}}}

func result(fields, artifact, line string) string {
	return `{` + fields + `, "locations": [{"physicalLocation": {"artifactLocation": {` + artifact + `}, "region": {"startLine": ` + line + `}}}]}`
}

var sampleLog = `{"version": "2.1.0", "runs": [{
	"tool": {"driver": {"name": "tool", "rules": [
		{"id": "R1", "defaultConfiguration": {"level": "note"}, "messageStrings": {"m": {"text": "{0} is unused"}}}]}},
	"originalUriBaseIds": {"SRC": {"uri": "src/", "uriBaseId": "ROOT"}, "ROOT": {"uri": "file:///work/"}, "LOOP": {"uri": "x/", "uriBaseId": "LOOP"}},
	"artifacts": [{"location": {"uri": "./src/a b.py"}}],
	"results": [` + strings.Join([]string{
	result(`"ruleId": "E1", "level": "error", "message": {"text": "one\n\u001b[2J"}`, `"uri": "file:///work/src/a%20b.py"`, "2"),
	result(`"ruleIndex": 0, "message": {"id": "m", "arguments": ["x"]}`, `"uri": "a%20b.py", "uriBaseId": "SRC"`, "3"),
	result(`"ruleId": "E2", "ruleIndex": 7, "message": {"text": "three"}`, `"index": 0`, "4"),
	result(`"ruleId": "unchanged"`, `"index": 0`, "5"),
	result(`"ruleId": "suppressed", "suppressions": [{"kind": "inSource"}]`, `"index": 0`, "2"),
	result(`"ruleId": "passed", "kind": "pass"`, `"index": 0`, "2"),
	result(`"ruleId": "elsewhere"`, `"uri": "/usr/src/a b.py"`, "2"),
	result(`"ruleId": "loop"`, `"uri": "a", "uriBaseId": "LOOP"`, "2"),
	`{"ruleId": "nowhere"}`,
}, ",") + `]}]}`

func TestSARIFKeepsResultsOnAddedLines(t *testing.T) {
	got, err := SARIF([]byte(sampleLog), edited)
	want := []record.Finding{
		{Rule: "lint/tool/E1", Level: record.Warning, Path: "src/a b.py", Line: 2, Message: "one  [2J"},
		{Rule: "lint/tool/R1", Level: record.Notice, Path: "src/a b.py", Line: 3, Message: "x is unused"},
		{Rule: "lint/tool/E2", Level: record.Warning, Path: "src/a b.py", Line: 4, Message: "three"},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestSARIFRefusesOtherFiles(t *testing.T) {
	for _, text := range []string{"", "[]", "{}", `{"version": "1.0.0"}`, sampleLog[:200], sampleLog + strings.Repeat(" ", MaxSARIFBytes)} {
		if _, err := SARIF([]byte(text), edited); err == nil {
			t.Errorf("accepted %.40q", text)
		}
	}
}

func FuzzSARIF(f *testing.F) {
	f.Add([]byte(sampleLog))
	f.Fuzz(func(t *testing.T, data []byte) {
		findings, _ := SARIF(data, edited)
		for _, finding := range findings {
			if finding.Path != "src/a b.py" || finding.Line < 2 || finding.Line > 4 || !strings.HasPrefix(finding.Rule, "lint/") {
				t.Fatalf("%+v is outside the change", finding)
			}
		}
	})
}
