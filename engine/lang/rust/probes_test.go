package rust

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"certus/engine/lang/outline"
	"certus/engine/lang/probe"
	"certus/engine/record"
)

// tree is a probe.Tree.
type tree map[string]string

func (t tree) Paths() []string           { return slices.Sorted(maps.Keys(t)) }
func (t tree) Has(name string) bool      { _, has := t[name]; return has }
func (t tree) Object(name string) string { return t[name] }

func (t tree) Read(name string) ([]byte, error) {
	if !t.Has(name) {
		return nil, fs.ErrNotExist
	}
	return []byte(t[name]), nil
}

func write(t *testing.T, name string, text []byte) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, text, 0o755)); err != nil {
		t.Fatal(err)
	}
}

func (files tree) checkOut(t *testing.T) probe.Layout {
	root := t.TempDir()
	for name, text := range files {
		write(t, filepath.Join(root, "work", name), []byte(text))
	}
	return probe.Layout{Root: root, Work: root + "/work", Scratch: root + "/run"}
}

func manifest(edition string) string {
	return "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"" + edition + "\"\n"
}

// runProbed runs a program whose every statement is new, and says by line what became of those that got no credit.
func runProbed(t *testing.T, edition, text string) (marks map[int]string, output string, err error) {
	t.Helper()
	files := tree{"Cargo.toml": manifest(edition), "src/main.rs": text}
	at := files.checkOut(t)
	nodes, sites := outline.Changed(outline.New(nil), Language{}.Statements(t.Context(), "", []byte(text)), record.ChangedFile{Path: "src/main.rs"})
	b := probe.Builder{At: at, Head: files, Kit: probe.Kit{Files: map[string][]byte{at.Hits(): make([]byte, len(nodes))}}}
	Language{}.Probe(&b, []probe.Source{{Path: "src/main.rs", Text: []byte(text), Sites: sites}})
	for name, content := range b.Files {
		write(t, name, content)
	}
	cmd := exec.CommandContext(t.Context(), "cargo", "run", "--quiet", "--offline")
	cmd.Dir, cmd.Env = at.Work, os.Environ()
	for name, value := range b.Environ(nil) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	out, err := cmd.CombinedOutput()
	hits, _ := os.ReadFile(at.Hits())
	marks = map[int]string{}
	for i, n := range nodes {
		if sites[i].Kind == outline.Line {
			marks[n.First] = "unwatched"
		} else if hits[i] != probe.Hit {
			marks[n.First] = "unrun"
		}
	}
	if now, _ := os.ReadFile(filepath.Join(at.Work, "src/main.rs")); string(now) != text {
		t.Error("the checkout was edited")
	}
	return marks, string(out), err
}

const watched = `//! A program.
use std::panic;
#[cfg(windows)] // unrun
use std::fmt;
const LIMIT: usize = if true { 2 } else { 3 };
static LAZY: fn() -> u8 = || 1; // unrun
thread_local! {
    static USED: u8 = 1;
    static UNUSED: u8 = 2; // unrun
    static FIXED: u8 = const { 3 };
}
macro_rules! twice {
    ($e:expr) => {
        $e + $e // unwatched
    };
}
macro_rules! select {
    ($($p:pat = $e:expr => $then:expr,)*) => { 'done: { $(if let $p = $e { break 'done $then; })* 0 } }; // unwatched
}
const fn at_run_time(n: usize) -> usize {
    if n > 5 {
        return 0; // unrun
    }
    n
}
mod inner {
    /// A thing.
    #[derive(Debug)]
    pub struct Thing([u8; { 1 + 1 }]);
    impl Thing {
        #[cfg(windows)] // unrun
        pub const SIZE: u8 = 1;
        pub fn new() -> Self {
            Self([0; { 2 }])
        }
        pub fn never(&self) { // unrun
        }
    }
}
fn refuse(n: usize) -> usize {
    assert!(n < LIMIT);
    n * 2 // unrun
}
fn parse(text: &str) -> Option<u8> {
    let n: u8 = text.parse().ok()?;
    Some(n) // unrun
}
fn main() {
    const FIXED_TOO: usize = at_run_time(9);
    panic::set_hook(Box::new(|_| {}));
    let _ = panic::catch_unwind(|| refuse(at_run_time(3)));
    let None = parse("x") else {
        return; // unrun
    };
    #[cfg(windows)] // unrun
    parse("1");
    let n = USED.with(|n| *n);
    let kind = match n {
        0 => "none", // unrun
        1 if n > 1 => { // unrun
            "odd" // unrun
        }
        _ => "one",
    };
    if n == 0 {
        unreachable!() // unrun
    } else if n == 1 {
        inner::Thing::new();
    } else if n == 2 { // unrun
    }
    let _later = async {
        twice!(n) // unrun
    };
    let chosen = select! {
        None = Some(n) => 1, // unrun
        Some(_) = Some(n) => { 2 },
    };
    assert!(if n == 1 {
        true // unwatched
    } else {
        false // unwatched
    });
    println!("{kind} {chosen} {}:{} {}", file!(), line!(), match n {
        0 => "no", // unrun
        _ => "yes",
    });
    std::process::abort();
    parse("2"); // unrun
} // The end.`

func TestOnlyWhatRanIsCredited(t *testing.T) {
	for _, edition := range []string{"2021", "2024"} {
		marks, output, _ := runProbed(t, edition, watched)
		if !strings.Contains(output, "one 2 src/main.rs:83 yes") {
			t.Fatal(output)
		}
		for i, line := range strings.Split(watched, "\n") {
			if _, want, _ := strings.Cut(line, " // un"); strings.TrimPrefix(marks[i+1], "un") != want {
				t.Errorf("edition %s: %q is marked %q", edition, line, marks[i+1])
			}
		}
	}
}

func TestProbesNeitherMendNorBreakABuild(t *testing.T) {
	_, output, err := runProbed(t, "2021", "#![deny(warnings)]\nconst fn f() {}\nfn main() { let unused = f(); }\n")
	if err == nil || !strings.Contains(output, "unused variable") || strings.Contains(output, "certus_") {
		t.Errorf("%v: %s", err, output)
	}
	// A name of the probes' own is taken.
	marks, output, err := runProbed(t, "2021", "mod certus_0 {}\nfn main() {}\n")
	if err != nil || marks[2] != "unrun" {
		t.Errorf("%v, %v: %s", marks, err, output)
	}
}
