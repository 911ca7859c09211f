package drive

import (
	"os/exec"
	"strings"
	"testing"

	"certus/config"
	"certus/engine/oracle/observe"
	"certus/engine/record"
)

func TestACarriedValueIsOneWordInAnyScript(t *testing.T) {
	const hostile = `a 'b' "c" $(echo d) *`
	blobs := &rawBlobs{}
	blobs.Store("out", []byte(hostile))
	evidence := observe.Steps(map[string]record.Entry{"first": {Observation: &record.Observation{
		Boundary: config.Exec, Exec: &record.ExecResult{Stdout: record.Blob{SHA256: "out", Size: int64(len(hostile))}},
	}}}, blobs)
	filled := func(script string) (config.Step, error) {
		return fill(config.Step{Exec: &config.ExecStep{Run: strings.ReplaceAll(script, "@", "${first.stdout}")}}, evidence)
	}
	for _, script := range []string{`printf %s @`, `printf %s '@'`, `printf %s "@"`, "# don't retry\nprintf %s @", `: \'; printf %s @`, `: "'"; printf %s @`} {
		step, err := filled(script)
		if err != nil {
			t.Fatal(err)
		}
		shell := exec.Command("sh", "-c", step.Exec.Run)
		shell.Env = []string{"CERTUS_VALUE_1=" + step.Exec.Env["CERTUS_VALUE_1"]}
		if out, err := shell.Output(); err != nil || string(out) != hostile {
			t.Errorf("%s printed %q, %v", step.Exec.Run, out, err)
		}
	}
	for _, script := range []string{"cat <<END\n@\nEND", `echo "$(echo '@')"`} {
		if _, err := filled(script); err == nil {
			t.Errorf("%q was filled in", script)
		}
	}
}
