package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize/english"

	"certus/app/scaffold"
	"certus/config"
	"certus/config/shell"
	"certus/engine/lang"
	"certus/engine/oracle"
	"certus/scm/ci"
)

type initCommand struct {
	Repo   string `type:"existingdir" placeholder:"DIR" help:"The repository's root. The default is that of the current folder."`
	Image  string `default:"oci" enum:"oci,debian" env:"CERTUS_INIT_IMAGE" help:"Where runtimes come from: oci (a language's image) or debian (needs no image registry)."`
	Only   string `enum:",env,policy" default:"" placeholder:"FILE" help:"Draft only env or only policy. A repository that has neither gets both."`
	Force  bool   `help:"Replace env.yaml if it exists, or policy.yaml with --only policy."`
	Stdout bool   `help:"Print the draft of that file and write nothing."`
	Try    bool   `help:"Boot the draft at HEAD, run its tests, and mend what is missing. An env.yaml that exists is tried as it is."`
	engineFlags
}

func (c *initCommand) Validate() error {
	if c.Try && (c.Stdout || c.Only == "policy") {
		return errors.New("--try needs env.yaml to be written, so it goes with neither --stdout nor --only policy")
	}
	return nil
}

func (c *initCommand) options() scaffold.Options {
	return scaffold.Options{Debian: c.Image == "debian"}
}

func (c *initCommand) Run(ctx context.Context, term terminal) error {
	if c.Repo == "" {
		c.Repo = projectRoot(ctx, ".")
	}
	root, err := os.OpenRoot(c.Repo)
	if err != nil {
		return err
	}
	defer root.Close()
	exists := func(name string) bool { _, err := root.Lstat(name); return err == nil }
	names := []string{config.EnvPath}
	switch {
	case c.Only == "policy":
		names = []string{config.PolicyPath}
	// A repository that has Certus already keeps its gate until it asks for another.
	case c.Only == "" && !c.Stdout && !exists(config.EnvPath) && !exists(config.PolicyPath):
		names = append(names, config.PolicyPath)
	}
	dir, err := filepath.Abs(c.Repo)
	if err != nil {
		return err
	}
	if exists(names[0]) && !c.Force && c.Try {
		return tryAsItIs(term, root, c.tryer(ctx, term, dir))
	}
	if exists(names[0]) && !c.Force && !c.Stdout {
		return fmt.Errorf("%s exists; --force replaces it, and --stdout shows a new draft", filepath.Join(c.Repo, names[0]))
	}
	repo, err := scaffold.Open(ctx, c.Repo, root.FS())
	if err != nil {
		return err
	}
	texts := make([][]byte, len(names))
	for i, name := range names {
		if texts[i], err = c.draft(ctx, term, repo, name); err != nil {
			return err
		}
	}
	if c.Stdout {
		_, err := term.out.Write(texts[0])
		return err
	}
	trial := "certus backtest --last 3"
	for i, name := range names {
		if err := replaceDraft(root, name, texts[i]); err != nil {
			return err
		}
		fmt.Fprintln(term.out, "Wrote", filepath.Join(c.Repo, name))
		trial += fmt.Sprintf(" --%s %s", lang.Stem(name), shell.Quote(filepath.Join(c.Repo, name)))
	}
	if c.Try {
		save := func(text []byte) error { return replaceDraft(root, config.EnvPath, text) }
		tried, err := mendUntilItRuns(ctx, term.out, repo, c.options(), c.tryer(ctx, term, dir), save)
		if err == nil {
			err = explainTry(term.out, tried)
		}
		if err != nil {
			return err
		}
	} else if names[0] == config.EnvPath {
		fmt.Fprintln(term.out, "See whether its tests run: certus init --try")
	}
	fmt.Fprintln(term.out, "Try it on recent commits:", trial)
	return nil
}

// tryAsItIs edits nothing, since the file may hold its owner's work.
func tryAsItIs(term terminal, root *os.Root, try tryer) error {
	text, err := root.ReadFile(config.EnvPath)
	if err != nil {
		return err
	}
	tried, err := try(text)
	if err != nil {
		return err
	}
	rowf(term.out, "%s as it is: %s", config.EnvPath, summary(tried))
	if len(troubles(tried)) > 0 {
		rowf(term.out, "With --force, init drafts it anew and mends what it can.")
	}
	return explainTry(term.out, tried)
}

func (c *initCommand) draft(ctx context.Context, term terminal, repo *scaffold.Repository, name string) ([]byte, error) {
	if name == config.PolicyPath {
		return scaffold.DraftPolicy(repo)
	}
	draft, err := scaffold.Draft(ctx, repo, c.options())
	if err != nil {
		return nil, err
	}
	for _, note := range draft.Notes {
		fmt.Fprintln(term.err, "Check:", note)
	}
	return draft.Text, nil
}

func replaceDraft(root *os.Root, name string, text []byte) error {
	if err := root.MkdirAll(config.Dir, 0o755); err != nil {
		return err
	}
	// A link is replaced, not followed to the file it names.
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return root.WriteFile(name, text, 0o644)
}

type lintCommand struct {
	Repo string `default:"." type:"existingdir" placeholder:"DIR" help:"The repository."`
	JSON bool   `help:"Print the result as JSON."`
}

func lint(dir string) (config.LintResult, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return config.LintResult{}, err
	}
	defer root.Close()
	return config.Lint(root.FS(), oracle.Lint), nil
}

func (c *lintCommand) Run(ctx context.Context, term terminal) error {
	found, err := lint(projectRoot(ctx, c.Repo))
	if err != nil {
		return err
	}
	if c.JSON {
		encoded, err := json.Marshal(found)
		if err != nil {
			return err
		}
		fmt.Fprintf(term.out, "%s\n", ci.InertJSON(encoded))
	} else {
		printLint(term, found)
	}
	if len(found.Problems) > 0 {
		return exitCode(1)
	}
	return nil
}

func printLint(term terminal, found config.LintResult) {
	for _, problem := range found.Problems {
		row(term.out, problem.String())
	}
	for _, warning := range found.Warnings {
		warning.Message = "warning: " + warning.Message
		row(term.out, warning.String())
	}
	fmt.Fprintf(term.out, "%s read: %s, %s\n", english.Plural(len(found.Files), "file", ""),
		english.Plural(len(found.Problems), "problem", ""), english.Plural(len(found.Warnings), "warning", ""))
}
