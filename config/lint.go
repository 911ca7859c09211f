package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// LintResult is what Lint found in a repository's files.
type LintResult struct {
	Files []string `json:"files"`
	// Problems would block a run or leave a claim unjudged.
	Problems Problems `json:"problems"`
	// Warnings are likely mistakes that a run would pass over in silence.
	Warnings Problems `json:"warnings"`
}

// Lint checks the files under .certus of a working tree, and what they name in
// it. Each valid claim also goes to check, for what only the engine can tell.
func Lint(tree fs.FS, check func(file string, claim *Claim) Problems) LintResult {
	result := LintResult{Problems: Problems{}, Warnings: Problems{}, Files: []string{}}
	var env *Env
	result.read(tree, EnvPath, func(data []byte) (err error) {
		if env, err = ParseEnv(EnvPath, data); err == nil {
			result.lintEnv(tree, env)
		}
		return err
	})
	_ = fs.WalkDir(tree, Dir, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case file == EnvPath, errors.Is(err, fs.ErrNotExist):
		case err != nil:
			result.Problems = append(result.Problems, Problem{file, 1, err.Error()})
		case file == PolicyPath:
			result.read(tree, file, func(data []byte) error {
				_, err := ParsePolicy(nil, file, data)
				return err
			})
		case entry.IsDir():
		case IsClaimFile(file):
			result.read(tree, file, func(data []byte) error {
				claim, err := ParseClaim(file, data)
				if err != nil {
					return err
				}
				result.Problems = append(result.Problems, check(file, claim)...)
				if env == nil {
					return nil
				}
				return claim.Check(file, env)
			})
		case path.Ext(file) == ".yaml" || path.Ext(file) == ".yml":
			result.warn(file, 1, "Certus does not read this file; it reads %s, %s and the YAML files under %s", EnvPath, PolicyPath, ClaimsDir)
		}
		return nil
	})
	return result
}

func (r *LintResult) warn(file string, line int, format string, args ...any) {
	r.Warnings = append(r.Warnings, Problem{file, line, fmt.Sprintf(format, args...)})
}

func (r *LintResult) read(tree fs.FS, file string, parse func([]byte) error) {
	data, err := readRegular(tree, file, MaxFileSize)
	if err == nil {
		r.Files = append(r.Files, file)
		err = parse(data)
	}
	switch problems, ok := errors.AsType[Problems](err); {
	case ok:
		r.Problems = append(r.Problems, problems...)
	case errors.Is(err, fs.ErrNotExist):
		r.Problems = append(r.Problems, Problem{file, 1, "there is no such file; certus init writes one"})
	case err != nil:
		r.Problems = append(r.Problems, Problem{file, 1, err.Error()})
	}
}

func checkDocuments(tree fs.FS, file string) error {
	data, err := readRegular(tree, file, MaxSeedDocuments)
	if err == nil {
		_, err = ParseDocuments(data)
	}
	return err
}

// readRegular reads just enough of a file to tell that it is over a limit.
func readRegular(tree fs.FS, name string, limit int64) ([]byte, error) {
	info, err := fs.Lstat(tree, name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("this must be a regular file; a run does not follow links")
	}
	file, err := tree.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit+1))
}

var shellVariable = regexp.MustCompile(`\$\{[A-Z_]+[:}]|\$(PATH|HOME|PWD)\b`)

func (r *LintResult) lintEnv(tree fs.FS, env *Env) {
	doc := &document{file: EnvPath}
	for _, name := range env.StartOrder() {
		service := env.Services[name]
		if ready := service.Ready; service.Port == 0 && !ready.Exits && ready.Queue == nil && ready.Log == "" {
			doc.complain(service.Line, "services.%s: has no port and no readiness signal, so every run would be BLOCKED", name)
		}
	}
	for _, name := range sortedKeys(env.Datastores) {
		db := env.Datastores[name]
		if _, err := fs.Stat(tree, db.Seed.File); db.Seed.File != "" && err != nil {
			doc.complain(db.Line, "datastores.%s.seed: the repository has no file %s", name, quote(db.Seed.File))
		} else if db.Seed.File != "" && db.Kind == MongoDB {
			if err := checkDocuments(tree, db.Seed.File); err != nil {
				doc.complain(db.Line, "datastores.%s.seed: %s: %v", name, quote(db.Seed.File), err)
			}
		}
	}
	r.Problems = append(r.Problems, doc.problems...)

	if len(env.Setup.Run) > 0 {
		for _, glob := range env.Setup.Inputs {
			if matches, _ := doublestar.Glob(tree, glob, doublestar.WithNoFollow()); len(matches) == 0 {
				r.warn(EnvPath, env.Setup.Run[0].Line, "setup.inputs: %s matches no file", quote(glob))
			}
		}
	}
	for _, name := range sortedKeys(env.Env) {
		if shell := shellVariable.FindString(env.Env[name].Value); shell != "" {
			r.warn(EnvPath, env.Env[name].Line, "env.%s: %s is passed on as it stands; no shell expands these values", name, quote(shell))
		}
	}
	if len(env.Tests) == 0 {
		r.warn(EnvPath, 1, "no tests are declared, so only claim files can prove a pull request")
	}
	slices.SortStableFunc(r.Warnings, func(a, b Problem) int { return a.Line - b.Line })
}
