package agent

import (
	"fmt"
	"io"
	"slices"

	"certus/config/shorten"
	"certus/engine/ledger"
	"certus/engine/record"
)

const (
	maxOutputs     = 5
	maxOutputBytes = 3000
)

// Output is the end of what a step gave on HEAD.
type Output struct {
	Claim string `json:"claim"`
	Step  string `json:"step"`
	Text  string `json:"text"`
}

// failingOutput returns the evidence by which HEAD's twin did not satisfy an obligation.
func failingOutput(stored *ledger.Stored) (outputs []Output) {
	var shown []int64
	for _, j := range stored.Latest().Obligations {
		if !inTrouble(j) || j.Head == nil || j.Head.Outcome == record.Satisfied {
			continue
		}
		for _, e := range stored.Run.Entries {
			if e.Observation == nil || !slices.Contains(j.Head.Evidence, e.Seq) || slices.Contains(shown, e.Seq) || len(outputs) == maxOutputs {
				continue
			}
			shown = append(shown, e.Seq)
			outputs = append(outputs, Output{clip(j.Claim), e.Observation.Step, printed(stored.Blobs, *e.Observation)})
		}
	}
	return outputs
}

func printed(blobs record.Blobs, o record.Observation) string {
	process := func(code int, stdout, stderr record.Blob) string {
		return fmt.Sprintf("exit code %d\n%s\n%s", code, readEnding(blobs, stdout), readEnding(blobs, stderr))
	}
	switch {
	case o.Tests != nil:
		return process(o.Tests.ExitCode, o.Tests.Stdout, o.Tests.Stderr)
	case o.Exec != nil:
		return process(o.Exec.ExitCode, o.Exec.Stdout, o.Exec.Stderr)
	case o.HTTP != nil:
		return fmt.Sprintf("status %d\n%s", o.HTTP.Status, readEnding(blobs, o.HTTP.Response.Body))
	case o.SQL != nil && o.SQL.Error != "":
		return shorten.Bytes(o.SQL.Error, maxOutputBytes)
	case o.SQL != nil:
		return readEnding(blobs, o.SQL.Rows)
	case o.Browser != nil:
		return readEnding(blobs, o.Browser.Text)
	case o.Assistant != nil && o.Assistant.Reply != nil:
		return readEnding(blobs, *o.Assistant.Reply)
	default:
		return clip("nothing was recorded: " + o.Missing + o.Unsent + o.Absent)
	}
}

func readEnding(blobs record.Blobs, blob record.Blob) string {
	if blob.Size == 0 {
		return ""
	}
	r, err := blobs.Open(blob)
	if err != nil {
		return "(artifact collected)"
	}
	defer r.Close()
	// One byte more than is kept shows that there was more.
	_, skipErr := io.CopyN(io.Discard, r, max(blob.Size-maxOutputBytes-1, 0))
	end, err := io.ReadAll(r)
	if skipErr != nil || err != nil {
		return "(artifact altered)"
	}
	return ending(string(end), maxOutputBytes)
}
