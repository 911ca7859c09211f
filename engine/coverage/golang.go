package coverage

import (
	"cmp"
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
	"certus/engine/change"
)

// goPackage holds the probes' memory. The underscore keeps it out of `./...`.
const goPackage = "_certus"

// golang swaps in probed copies through `go build -overlay`. The checkout stays
// as it is, and so does the cache entry of every package that imports no changed one.
func (b *builder) golang(sources []change.Source) {
	overlay, swaps := path.Join(b.at.scratch, "coverage.overlay.json"), path.Join(b.at.scratch, "coverage.swaps")
	b.install("hits.go.in", b.at.kit("go", "hits.go"), "@NODES@", strconv.Itoa(len(b.diff.Nodes)))
	b.install("hits_linux.go.in", b.at.kit("go", "hits_linux.go"), "@HITS@", strconv.Quote(b.at.hits()))
	b.install("toolexec.sh", b.at.kit("go", "toolexec"), "@SWAPS@", shell.Quote(swaps))
	b.setFlags("go", "GOFLAGS", "-overlay="+overlay+" -toolexec="+b.at.kit("go", "toolexec"))

	pair := func(from, to string) string { return string(literal(from)) + ":" + string(literal(to)) }
	var helpers []string
	b.prepare("swaps=; : >%s", shell.Quote(swaps))
	for _, s := range sources {
		dir, module := goModule(b.diff.Head, s.Path)
		if module == "" {
			continue
		}
		helper := path.Join(b.at.work, dir, goPackage)
		original, probed := path.Join(b.at.work, s.Path), b.at.kit("go", strconv.Itoa(s.FirstNode), path.Base(s.Path))
		b.Files[probed] = probeGo(s, module+"/"+goPackage)
		b.prepare(`case $(sha256sum 2>/dev/null <%s) in %x*) swaps=$swaps,%s; printf '%%s\n' %[1]s %[4]s >>%[5]s;; esac`,
			shell.Quote(original), sha256.Sum256(s.Text), shell.Quote(pair(original, probed)), shell.Quote(probed), shell.Quote(swaps))
		if files := pair(helper+"/hits.go", b.at.kit("go", "hits.go")) + "," + pair(helper+"/hits_linux.go", b.at.kit("go", "hits_linux.go")); !slices.Contains(helpers, files) {
			helpers = append(helpers, files)
			b.prepare("mkdir -p %s 2>/dev/null", shell.Quote(helper)) // the go command runs tools in a package's folder
		}
	}
	b.prepare(`printf '{"Replace":{%%s%%s}}' %s "$swaps" >%s`, shell.Quote(strings.Join(helpers, ",")), shell.Quote(overlay))
}

// goModule returns the folder and path of the module that holds a file, if any does.
func goModule(tree *change.Tree, name string) (dir, module string) {
	for dir = name; dir != "."; {
		dir = path.Dir(dir)
		if text, err := tree.Read(path.Join(dir, "go.mod")); err == nil {
			return dir, modfile.ModulePath(text)
		}
	}
	return "", ""
}

// probeGo adds probes without moving any line.
func probeGo(s change.Source, helper string) []byte {
	files := token.NewFileSet()
	clause, err := parser.ParseFile(files, "", s.Text, parser.PackageClauseOnly)
	if err != nil {
		return s.Text
	}
	type insertion struct {
		at   int
		text string
	}
	insertions := []insertion{{files.File(clause.Pos()).Offset(clause.Name.End()), fmt.Sprintf("; import %s %q", goPackage, helper)}}
	var onLoad strings.Builder
	for i, site := range s.Sites {
		probe := fmt.Sprintf("%s.Hits[%d] = %q;", goPackage, s.FirstNode+i, hit)
		switch site.Kind {
		case change.Statement, change.Body:
			insertions = append(insertions, insertion{site.Start, probe})
		case change.ElseIf:
			insertions = append(insertions, insertion{site.Start, "{" + probe}, insertion{site.End, "}"})
		case change.Load:
			onLoad.WriteString(probe)
		}
	}
	if onLoad.Len() > 0 {
		insertions = append(insertions, insertion{len(s.Text), "\nfunc init() {" + onLoad.String() + "}\n"})
	}
	slices.SortStableFunc(insertions, func(a, b insertion) int { return cmp.Compare(a.at, b.at) })

	var probed []byte
	done := 0
	for _, in := range insertions {
		probed = append(append(probed, s.Text[done:in.at]...), in.text...)
		done = in.at
	}
	return append(probed, s.Text[done:]...)
}
