package markdown_test

import (
	"bytes"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"

	"certus/scm/internal/markdown"
)

func TestText(t *testing.T) {
	for in, want := range map[string]string{
		"Orders over 100 get 10% off, don't they?": "Orders over 100 get 10% off, don't they?",
		"determinism 2/3 (exact)":                  "determinism 2/3 (exact)",
		"not executed: a.py:3, b.py:9-12.":         "not executed: `a.py:3`, `b.py:9-12`.",
		"Run `certus lint`, then push":             "Run `certus lint`, then push",
		"ping @all about #12":                      "ping `@all` about `#12`",
		"/close\n/merge":                           "`/close /merge`",
		"1. first":                                 "`1`. first",
		"safe\u202eevil":                           "`safe\\u202eevil`",
		"":                                         "",
	} {
		if got := markdown.Text(in, 100); got != want {
			t.Errorf("%q gives %q, want %q", in, got, want)
		}
	}
}

// TestHostileTextStaysText renders with a real GFM parser. Outside code there
// may be only the tags of the template, and nothing that a platform would link.
func TestHostileTextStaysText(t *testing.T) {
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	code, tag := regexp.MustCompile(`(?s)<code>.*?</code>`), regexp.MustCompile(`<[^>]*>`)
	live := regexp.MustCompile(`[@#!~$&%:][\w<{]|\w\.\pL`)
	const tags = "<p></p><pre></pre><ul><li></li></ul><h4></h4><table><thead><tr><th></th><th></th></tr></thead>" +
		"<tbody><tr><td></td><td></td></tr></tbody></table><p></p>"
	pieces := rapid.SampledFrom([]string{
		"`", "``", "```", " ", "  ", "\n", "\r", "\n\n", "\t", "\\", "|", "*", "_", "~~", "a", "é", "1", ".", ",", ":", ";", ")", "(", "'", "-", "# ", "> ", "[ ]",
		"<b>", "<!--", "&lt;", "[x](http://e.example)", "![", "www.e.example", "a@e.example", "@all", "@<1>", "#1", "!1", "/close", "$x$", ":x:",
		"\xff", "\x00", "\u202e", "\u2028", "\u00a0", "[//]: # (x)",
	})
	rapid.Check(t, func(t *rapid.T) {
		s := strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "pieces"), "")
		limit := rapid.IntRange(4, 60).Draw(t, "limit")
		text, span := markdown.Text(s, limit), markdown.Code(s, limit)
		source := "p " + text + " " + span + " p\n\n" + markdown.Block(s+"end") + "\n\n- " + text + " p\n\n#### h " + text +
			"\n\n| a | b |\n|-|-|\n| " + markdown.Cell(text+" "+span) + " | last |\n\nend"
		var out bytes.Buffer
		if err := parser.Convert([]byte(source), &out); err != nil {
			t.Fatal(err)
		}
		outside := code.ReplaceAllString(out.String(), " ")
		if strings.Join(tag.FindAllString(outside, -1), "") != tags || !strings.Contains(outside, "<td>last</td>") ||
			live.MatchString(tag.ReplaceAllString(outside, " ")) ||
			strings.Contains(source, "\n/") || strings.Contains(source, "@<") || strings.ContainsAny(source, "\r\x00\u202e") || !utf8.ValidString(source) {
			t.Fatalf("%s\n\nrenders as\n\n%s", source, &out)
		}
	})
}
