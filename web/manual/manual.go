// Package manual serves the manual, which checks link to. It holds nothing of
// any repository, so it asks no one to sign in.
package manual

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"

	"certus/docs"
)

const contentPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'"

var (
	//go:embed page.html
	pageText string
	//go:embed manual.css
	style []byte

	layout   = template.Must(template.New("").Parse(pageText))
	markdown = goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithParserOptions(parser.WithAutoHeadingID()))
)

// Handler answers under /manual/. A page keeps its file's name, and every link is
// relative, so the manual's own links work, and so does a proxy that adds a path.
func Handler() http.Handler {
	return http.StripPrefix("/manual/", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		switch name := r.URL.Path; {
		case name == "":
			servePage(w, contents())
		case name == "manual.css":
			w.Header().Set("Content-Type", "text/css; charset=utf-8")
			_, _ = w.Write(style) // the visitor left
		case !strings.HasSuffix(name, ".md"):
			http.ServeFileFS(w, r, docs.Files, name)
		default:
			source, err := docs.Files.ReadFile(name)
			if err != nil {
				w.Header().Set("Content-Type", "text/html; charset=utf-8")
				w.WriteHeader(http.StatusNotFound)
				source = []byte("# No such page\n\nThe [contents](./) list this version's pages.")
			}
			servePage(w, source)
		}
	}))
}

func servePage(w http.ResponseWriter, source []byte) {
	var body bytes.Buffer
	_ = markdown.Convert(source, &body, parser.WithContext(parser.NewContext(parser.WithIDs(anchors{})))) // a buffer takes every write
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = layout.Execute(w, struct { // the visitor left
		Title string
		Body  template.HTML
	}{title(source), template.HTML(body.String())})
}

func title(source []byte) string {
	first, _, _ := strings.Cut(string(source), "\n")
	return strings.TrimPrefix(first, "# ")
}

func contents() []byte {
	var lines []string
	names, _ := fs.Glob(docs.Files, "*.md") // the pattern is valid
	for _, name := range names {
		source, _ := docs.Files.ReadFile(name)
		lines = append(lines, fmt.Sprintf("- [%s](%s)\n", title(source), name))
	}
	slices.Sort(lines)
	return []byte("# Manual\n\n" + strings.Join(lines, ""))
}

// anchors names headings as the manual's links expect.
type anchors struct{}

func (anchors) Generate(heading []byte, _ ast.NodeKind) []byte {
	return []byte(docs.Anchor(string(heading)))
}

func (anchors) Put([]byte) {}
