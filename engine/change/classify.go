package change

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/lang"
	"certus/engine/lang/languages"
	"certus/engine/record"
)

// version is one side of a changed file. Only source has a language and text.
type version struct {
	path     string
	kind     record.FileKind
	language lang.Language
	text     []byte
}

var proseName = regexp.MustCompile(`(?i)^(readme|licen[cs]e|copying|notice|authors|contributors|contributing|changelog|changes|history|news|codeowners)([-_]\w+)?(\.txt)?$`)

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

	if languages.IsTooling(name) {
		return v, nil
	}
	language := languages.Among(opts.Suites, name)
	if language == nil && e.size > MaxReadBytes {
		return v, nil
	}
	text, err := tree.Read(name)
	if err != nil {
		return v, err
	}
	switch {
	case e.mode == modeSymlink && (language == nil || languages.Of(name) == languages.Of(string(text))):
		return v, nil
	case e.mode == modeSymlink:
		language = languages.Other() // the link makes source of a file that is not measured as such
	case language == nil:
		language = languages.OfScript(text)
	}
	isProgram := e.mode == modeExecutable && lang.Extension(name) == "" && !IsProse(name) && !bytes.Contains(text, []byte{0})
	if language == nil && isProgram {
		language = languages.Other()
	}
	if language != nil {
		return version{path: name, kind: record.SourceFile, language: language, text: text}, nil
	}
	if IsProse(name) {
		v.kind = record.OtherFile
	}
	return v, nil
}

// IsProse reports whether no program is expected to read the file.
func IsProse(name string) bool {
	inDocs := strings.HasPrefix(name, "docs/") || strings.HasPrefix(name, "doc/")
	switch lang.Extension(name) {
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
