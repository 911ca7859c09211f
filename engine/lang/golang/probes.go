package golang

import (
	"crypto/sha256"
	"fmt"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"

	"certus/config/shell"
	"certus/engine/lang"
	"certus/engine/lang/outline"
	"certus/engine/lang/probe"
)

// goPackage holds the probes' memory. The underscore keeps it out of `./...`.
const goPackage = "_certus"

// Probe swaps in probed copies through `go build -overlay`. The checkout stays
// as it is, and so does the cache entry of every package that imports no changed one.
func (Language) Probe(b *probe.Builder, sources []probe.Source) {
	overlay, swaps := path.Join(b.At.Scratch, "coverage.overlay.json"), path.Join(b.At.Scratch, "coverage.swaps")
	b.Install(b.At.Kit("go", "hits.go"), hits, "@NODES@", strconv.Itoa(b.Nodes))
	b.Install(b.At.Kit("go", "hits_linux.go"), hitsOnLinux, "@HITS@", strconv.Quote(b.At.Hits()))
	b.Install(b.At.Kit("go", "toolexec"), toolExec, "@SWAPS@", shell.Quote(swaps))
	b.SetFlags("go", "GOFLAGS", "-overlay="+overlay+" -toolexec="+b.At.Kit("go", "toolexec"))

	pair := func(from, to string) string { return string(probe.Literal(from)) + ":" + string(probe.Literal(to)) }
	var helpers []string
	b.Run("swaps=; : >%s", shell.Quote(swaps))
	for _, s := range sources {
		dir, module := goModule(b.Head, s.Path)
		if module == "" {
			b.Unwatched[s.Path] = "it is in no Go module: add a go.mod"
			continue
		}
		helper := path.Join(b.At.Work, dir, goPackage)
		original, swapped := path.Join(b.At.Work, s.Path), b.At.Kit("go", strconv.Itoa(s.FirstNode), path.Base(s.Path))
		b.Files[swapped] = probed(s, module+"/"+goPackage)
		b.Run(`case $(sha256sum 2>/dev/null <%s) in %x*) swaps=$swaps,%s; printf '%%s\n' %[1]s %[4]s >>%[5]s;; esac`,
			shell.Quote(original), sha256.Sum256(s.Text), shell.Quote(pair(original, swapped)), shell.Quote(swapped), shell.Quote(swaps))
		if files := pair(helper+"/hits.go", b.At.Kit("go", "hits.go")) + "," + pair(helper+"/hits_linux.go", b.At.Kit("go", "hits_linux.go")); !slices.Contains(helpers, files) {
			helpers = append(helpers, files)
			b.Run("mkdir -p %s 2>/dev/null", shell.Quote(helper)) // the go command runs tools in a package's folder
		}
	}
	b.Run(`printf '{"Replace":{%%s%%s}}' %s "$swaps" >%s`, shell.Quote(strings.Join(helpers, ",")), shell.Quote(overlay))
}

// goModule returns the folder and path of the module that holds a file, if any does.
func goModule(tree probe.Tree, name string) (dir, module string) {
	for dir = name; dir != "."; {
		dir = path.Dir(dir)
		if text, err := tree.Read(path.Join(dir, "go.mod")); err == nil {
			return dir, modfile.ModulePath(text)
		}
	}
	return "", ""
}

// probed adds probes without moving any line.
func probed(s probe.Source, helper string) []byte {
	files := token.NewFileSet()
	clause, err := parser.ParseFile(files, "", s.Text, parser.PackageClauseOnly)
	if err != nil {
		return s.Text
	}
	var edits []lang.Edit
	insert := func(at int, text string) { edits = append(edits, lang.Edit{Start: at, End: at, Text: text}) }
	insert(files.File(clause.Pos()).Offset(clause.Name.End()), fmt.Sprintf("; import %s %q", goPackage, helper))
	var onLoad strings.Builder
	for i, site := range s.Sites {
		mark := fmt.Sprintf("%s.Hits[%d] = %q;", goPackage, s.FirstNode+i, probe.Hit)
		switch site.Kind {
		case outline.Statement, outline.Body:
			insert(site.Start, mark)
		case outline.ElseIf:
			insert(site.Start, "{"+mark)
			insert(site.End, "}")
		case outline.Load:
			onLoad.WriteString(mark)
		}
	}
	if onLoad.Len() > 0 {
		insert(len(s.Text), "\nfunc init() {"+onLoad.String()+"}\n")
	}
	return lang.Apply(s.Text, edits)
}
