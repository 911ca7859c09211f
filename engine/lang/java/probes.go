package java

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"certus/config/shell"
	"certus/engine/lang"
	"certus/engine/lang/outline"
	"certus/engine/lang/probe"
)

var (
	//go:embed guest/Agent.java
	agentSource string
	//go:embed guest/Meter.java
	meterSource string
	//go:embed guest/install.sh
	installScript string
)

// install is a shell command that builds the agent unless it is there, and prints its folder.
// It needs $suite, in which to look for a build tool's wrapper.
func install() string {
	version := sha256.Sum256([]byte(agentSource + meterSource + installScript))
	return fmt.Sprintf(`sh -c %s sh "$suite" %.6x %s %s`, shell.Quote(installScript), version, shell.Quote(agentSource), shell.Quote(meterSource))
}

// Probe starts every JVM with an agent, which has JaCoCo instrument the classes of the sources as they load.
func (Language) Probe(b *probe.Builder, sources []probe.Source) {
	plan := &plan{Builder: b}
	plan.add("hits", b.At.Hits())
	for _, s := range sources {
		plan.watch(s)
	}
	home, planFile := path.Join(b.At.Scratch, "coverage.java"), b.At.Kit("java", "plan")
	b.Files[planFile] = plan.text
	b.Run(`suite=%s; agent=$(%s) && ln -sfn "$agent" %s || exit`, shell.Quote(path.Join(b.At.Work, wrapperFolder(b.Head, sources[0].Path))), install(), shell.Quote(home))
	b.Set("JAVA_TOOL_OPTIONS", "-javaagent:"+path.Join(home, "agent.jar")+"="+planFile, " ")
}

func wrapperFolder(tree probe.Tree, name string) string {
	dir := path.Dir(name)
	for dir != "." && !tree.Has(dir+"/mvnw") && !tree.Has(dir+"/gradlew") {
		dir = path.Dir(dir)
	}
	return dir
}

// plan is what Agent.java reads.
type plan struct {
	*probe.Builder
	text []byte
	// others holds the text of HEAD's Java files, once some constant calls for it.
	others map[string]string
}

func (p *plan) add(fields ...string) { p.text = append(p.text, strings.Join(fields, "\t")+"\n"...) }

// loneReturn ends a line for the compiler, and not for git.
var loneReturn = regexp.MustCompile(`\r[^\n]`)

func (p *plan) watch(file probe.Source) {
	s := read(context.Background(), file.Path, file.Text)
	if s == nil || strings.ContainsAny(file.Path, "\t\r\n") || loneReturn.Match(file.Text) {
		p.Unwatched[file.Path] = "Certus could not read it as Java"
		return
	}
	original := p.At.Kit("java", strconv.Itoa(file.FirstNode))
	p.Files[original] = file.Text
	begin := func(within string, classes ...string) {
		p.add(slices.Concat([]string{"watch", path.Join(p.At.Work, file.Path), original, within}, classes)...)
	}
	bySite := map[outline.Site]*unit{}
	for _, u := range s.units {
		bySite[u.Site] = u
	}

	var classes []string
	for _, n := range s.root.Parts() {
		if isType(n) {
			classes = append(classes, binaryName(packageOf(s.root), nameOf(n)))
		}
	}
	begin(p.moduleAmongNamesakes(file.Path), classes...)
	// What is compiled into its users may never be loaded itself. It takes effect when one of them is.
	inlined, hasCode := map[string][]string{}, slices.ContainsFunc(s.units, func(u *unit) bool { return u.Site.Kind != outline.Load })
	var words []string
	for i, site := range file.Sites {
		u, node := bySite[site], strconv.Itoa(file.FirstNode+i)
		if u == nil {
			continue
		}
		for _, sign := range s.signs(u) {
			p.add(string(sign.kind), node, strconv.Itoa(sign.line), strconv.FormatBool(sign.inLambda))
		}
		word := lang.Stem(file.Path)
		if isField(u.node) && mayBeInlined(u.node) {
			word = declaredNames(u.node)[0]
		} else if hasCode {
			continue
		}
		if inlined[word] = append(inlined[word], node); len(inlined[word]) == 1 {
			words = append(words, word)
		}
	}
	for _, word := range words {
		begin("", p.usersOf(lang.Stem(file.Path), word)...)
		for _, node := range inlined[word] {
			p.add(string(loaded), node, "0", "false")
		}
	}
}

func binaryName(pkg, class string) string { return path.Join(strings.ReplaceAll(pkg, ".", "/"), class) }

var sourceRoot = regexp.MustCompile(`^(.*/)?src/[^/]+/java[^/]*/`)

// moduleAmongNamesakes returns the folder in which a file's classes must lie, if another file has classes of the same names.
func (p *plan) moduleAmongNamesakes(name string) string {
	root := sourceRoot.FindStringSubmatch(name)
	if root == nil {
		return ""
	}
	inner := "/" + name[len(root[0]):]
	if !slices.ContainsFunc(p.Head.Paths(), func(other string) bool { return other != name && strings.HasSuffix(other, inner) }) {
		return ""
	}
	return path.Join(p.At.Work, root[1])
}

// maxSearchedFiles bounds the files in which a constant's users are looked for.
const maxSearchedFiles = 5000

var packageLine = regexp.MustCompile(`(?m)^\s*package\s+([\pL\pN_.$]+)\s*;`)

// usersOf returns the classes whose files name both a class and one of its members.
func (p *plan) usersOf(class, member string) (classes []string) {
	if p.others == nil {
		p.others = map[string]string{}
		for _, name := range p.Head.Paths() {
			if path.Ext(name) == ".java" && len(p.others) < maxSearchedFiles && !strings.ContainsAny(name, "\t\r\n") {
				text, _ := p.Head.Read(name) // one too large to read names nothing
				p.others[name] = string(text)
			}
		}
	}
	for name, text := range p.others {
		if lang.ContainsWord(text, class) && lang.ContainsWord(text, member) {
			pkg := append(packageLine.FindStringSubmatch(text), "", "")[1]
			classes = append(classes, binaryName(pkg, lang.Stem(name)))
		}
	}
	slices.Sort(classes)
	return classes
}
