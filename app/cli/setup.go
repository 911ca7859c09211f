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
	"certus/engine/oracle"
)

type initCommand struct {
	Repo   string `default:"." type:"existingdir" placeholder:"DIR" help:"The repository's root."`
	Image  string `default:"oci" enum:"oci,debian" env:"CERTUS_INIT_IMAGE" help:"Where runtimes and Python libraries come from: oci (a language's image, and pip) or debian (needs no image registry)."`
	Force  bool   `help:"Replace an env.yaml that exists."`
	Stdout bool   `help:"Print the draft and write nothing."`
}

func (c *initCommand) Run(ctx context.Context, term terminal) error {
	root, err := os.OpenRoot(c.Repo)
	if err != nil {
		return err
	}
	defer root.Close()
	target := filepath.Join(c.Repo, config.EnvPath)
	if _, err := root.Lstat(config.EnvPath); err == nil && !c.Force && !c.Stdout {
		return fmt.Errorf("%s exists; --force replaces it, and --stdout shows a new draft", target)
	}
	repo, err := scaffold.Open(ctx, c.Repo, root.FS())
	if err != nil {
		return err
	}
	draft, err := scaffold.Draft(ctx, repo, draftOptions(term, c.Image))
	if err != nil {
		return err
	}
	for _, note := range draft.Notes {
		fmt.Fprintln(term.err, "Check:", note)
	}
	if c.Stdout {
		_, err := term.out.Write(draft.Text)
		return err
	}
	if err := root.MkdirAll(config.Dir, 0o755); err != nil {
		return err
	}
	// A link is replaced, not followed to the file it names.
	if err := root.Remove(config.EnvPath); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := root.WriteFile(config.EnvPath, draft.Text, 0o644); err != nil {
		return err
	}
	fmt.Fprintf(term.out, "Wrote %s\nTry it on recent commits: certus backtest --last 3 --env %s\n", target, config.EnvPath)
	return nil
}

// draftOptions reads each release's package list once, however many drafts use it.
func draftOptions(term terminal, image string) scaffold.Options {
	indexes := map[string]*scaffold.Index{}
	return scaffold.Options{Debian: image == "debian", Index: func(ctx context.Context, release string) (*scaffold.Index, error) {
		cache, err := cacheDir()
		if err == nil && indexes[release] == nil {
			fmt.Fprintf(term.err, "Reading Debian %s's package list\n", release)
			indexes[release], err = scaffold.AptIndex(ctx, cache, release)
		}
		return indexes[release], err
	}}
}

type lintCommand struct {
	Repo string `default:"." type:"existingdir" placeholder:"DIR" help:"The repository's root."`
	JSON bool   `help:"Print the result as JSON."`
}

func (c *lintCommand) Run(term terminal) error {
	root, err := os.OpenRoot(c.Repo)
	if err != nil {
		return err
	}
	defer root.Close()
	found := config.Lint(root.FS(), oracle.Lint)
	if c.JSON {
		if err := json.NewEncoder(term.out).Encode(found); err != nil {
			return err
		}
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
		fmt.Fprintln(term.out, problem)
	}
	for _, warning := range found.Warnings {
		warning.Message = "warning: " + warning.Message
		fmt.Fprintln(term.out, warning)
	}
	fmt.Fprintf(term.out, "%s read: %s, %s\n", english.Plural(len(found.Files), "file", ""),
		english.Plural(len(found.Problems), "problem", ""), english.Plural(len(found.Warnings), "warning", ""))
}
