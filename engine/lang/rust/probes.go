package rust

import (
	"context"
	_ "embed"
	"fmt"
	"path"
	"strconv"
	"strings"

	"certus/config/shell"
	"certus/engine/lang"
	"certus/engine/lang/outline"
	"certus/engine/lang/probe"
)

var (
	//go:embed guest/hits.rs.in
	hits string
	//go:embed guest/probed.sh
	probedCompiler string
)

// Probe has the workspace's crates compiled from probed copies. LLVM's own coverage
// will not do: it counts a run of statements as one, and so credits those after a call that panics.
func (Language) Probe(b *probe.Builder, sources []probe.Source) {
	var swaps strings.Builder
	for _, s := range sources {
		stem := b.At.Kit("rust", strconv.Itoa(s.FirstNode))
		b.Files[stem+".text"], b.Files[stem+".probed"] = s.Text, probed(s, b.At.Hits(), editionOf(b.Head, s.Path))
		fmt.Fprintf(&swaps, "swap %s %s || exec \"$@\"\n", shell.Quote(s.Path), shell.Quote(stem))
	}
	compiler := b.At.Kit("rust", "probed")
	b.Install(compiler, probedCompiler, "@WORK@", shell.Quote(b.At.Work),
		"@SHADOWS@", shell.Quote(path.Join(b.At.Scratch, "coverage.shadow")), "@SWAPS@", swaps.String())
	b.Set("CARGO_BUILD_RUSTC_WORKSPACE_WRAPPER", compiler, " ")
}

// constHit lets a const fn be watched when it is not the compiler that calls it.
const constHit = `const fn idle(_: usize) {}
    pub const fn const_hit(site: usize) { unsafe { std::intrinsics::const_eval_select((site,), idle, hit) } }`

// probed adds probes without moving any line.
func probed(s probe.Source, hitsFile string, edition int) []byte {
	places, module := outlineOf(context.Background(), s.Text).places, fmt.Sprint("certus_", s.FirstNode)
	section, extra := `link_section = ".init_array"`, ""
	if edition >= 2024 {
		section = "unsafe(" + section + ")"
	}
	edits := []lang.Edit{{Start: len(s.Text), End: len(s.Text), Text: "\n"}} // it may end in a comment
	insert := func(at int, text string) { edits = append(edits, lang.Edit{Start: at, End: at, Text: text}) }
	for i, site := range s.Sites {
		at, known := places[site]
		if !known {
			continue
		}
		function := "hit"
		if at.isConst && site.Kind != outline.Load {
			function, extra = "const_hit", constHit
		}
		hit := fmt.Sprintf("%s%s::%s(%d);", strings.Repeat("super::", at.depth), module, function, i)
		switch site.Kind {
		case outline.Body:
			insert(site.Start, hit)
		case outline.Statement:
			insert(site.Start, at.conditions+hit)
		case outline.Expression, outline.ElseIf:
			insert(site.Start, "{"+hit)
			insert(site.End, "}")
		case outline.Load:
			insert(at.moduleEnd, fmt.Sprintf(`%s#[allow(unsafe_code)] const _: () = { extern "C" fn load() { %s } #[used] #[%s] static LOAD: extern "C" fn() = load; };`,
				at.conditions, hit, section))
		}
	}
	insert(len(s.Text), strings.NewReplacer("@MODULE@", module, "@HITS@", string(probe.Literal(hitsFile)), "@FIRST@", strconv.Itoa(s.FirstNode),
		"@SITES@", strconv.Itoa(len(s.Sites)), "@HIT@", string(probe.Hit), "@EXTRA@", extra).Replace(hits))
	return lang.Apply(s.Text, edits)
}
