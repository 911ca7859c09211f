// Package admit is the gate between synthesis and the runner. Whoever wrote an
// oracle, the catalogue, a model or the repository, it passes the same checks.
package admit

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"certus/config"
	"certus/engine/oracle/builtin"
	"certus/engine/oracle/observe"
	"certus/engine/record"
)

// Limits on a checker.
const (
	MaxInputs   = 16
	MaxPackages = 16
)

// Environment is all that an oracle's process has of one.
func Environment() []string { return []string{"LC_ALL=C.UTF-8", "PYTHONHASHSEED=0", "TZ=UTC"} }

// Check refuses an oracle that reads nothing, reads what the plan cannot record,
// or declares an input that its source never names.
func Check(o record.Oracle, plan []config.Step) error {
	if o.Language == record.LanguageTests {
		return nil
	}
	if len(o.Inputs) == 0 {
		return errors.New("the oracle reads no evidence")
	}
	for _, input := range o.Inputs {
		if _, err := observe.KindAt(plan, input); err != nil {
			return err
		}
	}
	switch o.Language {
	case record.LanguageCEL:
		_, err := builtin.Compile(o.Source, plan)
		return err
	case record.LanguageGo:
		return errors.Join(checkProgram(o), checkGo(o))
	case record.LanguagePython:
		return checkProgram(o)
	default:
		return nil
	}
}

var inputName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]{0,62}$`)

func checkProgram(o record.Oracle) error {
	if len(o.Source) > config.MaxCheckerSource || len(o.Inputs) > MaxInputs || len(o.Lock) > MaxPackages {
		return fmt.Errorf("a checker may have at most %d bytes of source, %d inputs and %d packages", config.MaxCheckerSource, MaxInputs, MaxPackages)
	}
	for i, name := range o.Names {
		switch {
		case !inputName.MatchString(name) || slices.Index(o.Names, name) < i:
			return fmt.Errorf("%q cannot name an input; use letters, digits, _ and -, once", name)
		case !strings.Contains(o.Source, `"`+name+`"`) && !strings.Contains(o.Source, `'`+name+`'`):
			return fmt.Errorf("the input %q is declared, and the source never names it", name)
		}
	}
	for _, name := range o.Lock {
		if !config.IsCheckerPackage(name) {
			return fmt.Errorf("%q is not a Debian package", name)
		}
	}
	return nil
}

// WASI hands a program its whole environment at once, so a read outside it
// cannot be made to fail when it happens. It is refused here.
func readsEnvironment(file *ast.File) bool {
	for node := range ast.Preorder(file) {
		if name, ok := node.(*ast.Ident); ok && slices.Contains([]string{"Getenv", "LookupEnv", "Environ", "ExpandEnv"}, name.Name) {
			return true
		}
	}
	return false
}

func checkGo(o record.Oracle) error {
	file, err := parser.ParseFile(token.NewFileSet(), "checker.go", o.Source, parser.SkipObjectResolution)
	switch {
	case err != nil:
		return err
	case file.Name.Name != "main":
		return errors.New("a Go checker must be package main")
	case len(o.Lock) > 0:
		return errors.New("a Go checker cannot use packages, only the standard library")
	case readsEnvironment(file):
		return errors.New("a checker may not read the environment")
	}
	for _, spec := range file.Imports {
		path, _ := strconv.Unquote(spec.Path.Value)
		root, _, _ := strings.Cut(path, "/")
		if strings.Contains(root, ".") || slices.Contains([]string{"C", "embed", "unsafe", "syscall", "plugin"}, root) {
			return fmt.Errorf("a Go checker cannot import %q", path)
		}
	}
	return nil
}

// Digest hashes everything that decides what an oracle reads.
func Digest(o record.Oracle) string {
	data, _ := json.Marshal(record.Oracle{ // strings always encode
		Language: o.Language, Source: o.Source, Inputs: o.Inputs, Names: o.Names, Module: o.Module, Lock: o.Lock,
	})
	return fmt.Sprintf("sha256:%x", sha256.Sum256(data))
}

// Intact checks that an oracle is the one that was admitted.
func Intact(o record.Oracle) error {
	if digest := Digest(o); digest != o.Digest {
		return fmt.Errorf("the oracle hashes to %s, not to its recorded %s", digest, o.Digest)
	}
	if s := o.Signature; o.Language == record.LanguagePython &&
		(s == nil || len(s.Key) != ed25519.PublicKeySize || !ed25519.Verify(s.Key, record.BundleMessage(o.Digest), s.Value)) {
		return errors.New("the native checker's bundle is not validly signed")
	}
	return nil
}
