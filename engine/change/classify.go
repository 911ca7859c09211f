package change

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/record"
)

// Language says how a source file is parsed and measured.
type Language string

// The languages. JavaScript includes TypeScript and JSX.
const (
	Python     Language = "python"
	JavaScript Language = "javascript"
	Go         Language = "go"
	Other      Language = "other"
)

// version is one side of a changed file. Only source has a language and text.
type version struct {
	path     string
	kind     record.FileKind
	language Language
	text     []byte
}

var (
	pythonShebang = regexp.MustCompile(`^#!.*\b(python|pypy|uv run)`)
	nodeShebang   = regexp.MustCompile(`^#!.*\bnode(js)?\b`)
	// linterSettings are programs that only a linter or formatter ever runs.
	linterSettings = regexp.MustCompile(`^((eslint|prettier|stylelint|commitlint)\.config|\.(eslint|prettier|stylelint)rc)\.[cm]?[jt]s$`)
	proseName      = regexp.MustCompile(`(?i)^(readme|licen[cs]e|copying|notice|authors|contributors|contributing|changelog|changes|history|news|codeowners)([-_]\w+)?(\.txt)?$`)
)

// classify goes by what a file is before where it lies, so a program under
// docs/ is still source. What it cannot place is data, which is listed as
// unmeasured and so never passes in silence.
func classify(tree *Tree, name string, opts Options) (version, error) {
	v := version{path: name, kind: record.DataFile}
	e, isFile := tree.entries[name]
	switch {
	case !isFile:
		return v, nil
	case strings.HasPrefix(name, config.Dir+"/"):
		v.kind = record.OtherFile
		return v, nil
	case opts.IsTest != nil && opts.IsTest(name):
		v.kind = record.TestFile
		return v, nil
	case matchesAny(opts.Ignore, name), name == "docs/conf.py", name == "doc/conf.py": // Sphinx's settings
		v.kind = record.OtherFile
		return v, nil
	}

	if linterSettings.MatchString(path.Base(name)) {
		return v, nil
	}
	language := languageOf(name)
	if language == "" && e.size > MaxReadBytes {
		return v, nil
	}
	text, err := tree.Read(name)
	if err != nil {
		return v, err
	}
	switch {
	case e.mode == modeSymlink && (language == "" || language == languageOf(string(text))):
		return v, nil
	case e.mode == modeSymlink:
		language = Other // the link makes source of a file that is not measured as such
	case language == "":
		language = scriptLanguage(name, e.mode, text)
	}
	if language != "" {
		return version{path: name, kind: record.SourceFile, language: language, text: text}, nil
	}
	if isProse(name) {
		v.kind = record.OtherFile
	}
	return v, nil
}

func extension(name string) string {
	return strings.ToLower(strings.TrimPrefix(path.Ext(name), "."))
}

func languageOf(name string) Language {
	switch extension(name) {
	case "py", "pyw", "wsgi":
		return Python
	case "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx":
		return JavaScript
	case "go":
		return Go
	}
	if _, known := commentSyntax(name); known {
		return Other
	}
	return ""
}

// scriptLanguage recognises a program whose name does not give it away.
func scriptLanguage(name, mode string, text []byte) Language {
	switch {
	case pythonShebang.Match(text):
		return Python
	case nodeShebang.Match(text):
		return JavaScript
	case bytes.HasPrefix(text, []byte("#!")), bytes.HasPrefix(text, []byte("<?php")):
		return Other
	case mode == modeExecutable && extension(name) == "" && !isProse(name) && !bytes.Contains(text, []byte{0}):
		return Other
	}
	return ""
}

// isProse reports whether no program is expected to read the file.
func isProse(name string) bool {
	inDocs := strings.HasPrefix(name, "docs/") || strings.HasPrefix(name, "doc/")
	switch extension(name) {
	case "md", "markdown", "rst", "adoc", "pyi":
		return true
	case "txt", "png", "jpg", "jpeg", "gif", "svg", "webp", "pdf":
		if inDocs {
			return true
		}
	}
	base := path.Base(name)
	return proseName.MatchString(base) || slices.Contains([]string{".gitignore", ".gitattributes", ".editorconfig", ".mailmap"}, base)
}
