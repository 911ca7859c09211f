package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"certus/engine/ledger"
	"certus/engine/oracle"
	"certus/engine/record"
)

type oraclesCommand struct {
	Name   string `arg:"" name:"run" help:"A run's ID, a unique prefix of one, or an archive."`
	JSON   bool   `help:"Print every attempt as JSON." xor:"format"`
	Drafts bool   `help:"Print the claim files that a model drafted instead." xor:"format"`
}

func (c *oraclesCommand) Run(term terminal, folder *ledger.Folder) error {
	return withRun(folder, c.Name, func(stored *ledger.Stored) error {
		if c.Drafts {
			return printDrafts(term.out, stored)
		}
		attempts := []record.Oracle{}
		for _, e := range stored.Run.Entries {
			if e.Oracle != nil {
				attempts = append(attempts, *e.Oracle)
			}
		}
		if c.JSON {
			return writeJSON(term.out, attempts)
		}
		if len(attempts) == 0 {
			fmt.Fprintln(term.out, "This run built no oracle.")
		}
		for _, o := range attempts {
			printOracle(term.out, o)
		}
		return nil
	})
}

func printOracle(w io.Writer, o record.Oracle) {
	line := func(label, text string) {
		if text != "" {
			fmt.Fprintf(w, "  %-11s %s\n", harmless(label), harmless(text))
		}
	}
	fmt.Fprintf(w, "%s: %s rung, attempt %d\n", harmless(o.Obligation), harmless(string(o.Rung)), o.Round+1)
	for _, climb := range o.Climbs {
		line("passed", strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", climb.Rung, climb.Reason, climb.Detail), ": "))
	}
	line("model", o.Model)
	line("reads", strings.Join(o.Inputs, ", "))
	line("lock", strings.Join(o.Lock, " "))
	line("digest", o.Digest)
	if r := o.Refusal; r != nil {
		if line("refused", r.Reason); r.WouldProve != "" {
			line("", r.String())
		}
		if r.Granted {
			line("experiment", "granted")
		}
	}
	printLines(w, "  | ", o.Source)
	fmt.Fprintln(w)
}

func printLines(w io.Writer, prefix, text string) {
	for line := range strings.Lines(text) {
		fmt.Fprintln(w, prefix+harmless(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
	}
}

func printDrafts(w io.Writer, stored *ledger.Stored) error {
	separator := ""
	for _, e := range stored.Run.Entries {
		if e.Artifact == nil || e.Artifact.MediaType != oracle.DraftType {
			continue
		}
		text, err := record.ReadBlob(stored, e.Artifact.Blob)
		if err != nil {
			return err
		}
		printLines(w, "", separator+string(text))
		separator = "---\n"
	}
	if separator == "" {
		return errors.New("no claim was drafted in this run")
	}
	return nil
}
