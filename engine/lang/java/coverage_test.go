package java

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"certus/engine/lang/outline"
	"certus/engine/lang/probe"
)

// tree is a commit's files.
type tree map[string]string

func (t tree) Paths() []string           { return slices.Sorted(maps.Keys(t)) }
func (t tree) Has(name string) bool      { _, ok := t[name]; return ok }
func (t tree) Object(name string) string { return t[name] }
func (t tree) Read(name string) ([]byte, error) {
	if !t.Has(name) {
		return nil, os.ErrNotExist
	}
	return []byte(t[name]), nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, name string, text []byte) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, text, 0o644)); err != nil {
		t.Fatal(err)
	}
}

func (t tree) checkOut(test *testing.T, dir string) {
	for name, text := range t {
		write(test, filepath.Join(dir, name), []byte(text))
	}
}

// home keeps the agent and the build tools' downloads from one run to the next.
func home() string { return filepath.Join(must(os.UserCacheDir()), "certus-test", "java") }

func command(t *testing.T, dir, script string, env ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", script)
	cmd.Dir = dir
	cmd.Env = append(append(os.Environ(), "HOME="+home(), "XDG_CACHE_HOME="+home(), "GRADLE_USER_HOME="+home()+"/gradle", "MAVEN_OPTS=-XX:TieredStopAtLevel=1 -Dmaven.repo.local="+home()+"/maven"), env...)
	return cmd
}

func run(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	out, err := command(t, dir, script, env...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// meter has a probe on every unit of some files.
type meter struct {
	probe.Builder
	sources []probe.Source
}

func newMeter(t *testing.T, root string, files tree, watched ...string) meter {
	m := meter{Builder: probe.Builder{At: probe.Layout{Work: root + "/work", Scratch: root + "/run"}, Head: files}}
	m.Kit = probe.Kit{Files: map[string][]byte{}, Unwatched: map[string]string{}}
	for _, name := range watched {
		s := probe.Source{Path: name, Text: []byte(files[name]), FirstNode: m.Nodes}
		for _, u := range (Language{}).Statements(t.Context(), name, s.Text).Units {
			s.Sites = append(s.Sites, u.Site)
		}
		m.sources, m.Nodes = append(m.sources, s), m.Nodes+len(s.Sites)
	}
	Language{}.Probe(&m.Builder, m.sources)
	files.checkOut(t, m.At.Work)
	for name, text := range m.Files {
		write(t, name, text)
	}
	write(t, m.At.Hits(), nil)
	run(t, m.At.Work, m.Prepare)
	return m
}

func (m meter) variable() string { return "JAVA_TOOL_OPTIONS=" + m.Environ(nil)["JAVA_TOOL_OPTIONS"] }

// wrong lists the units whose credit is not as their marks say.
func (m meter) wrong() (lines []string) {
	hits := append(must(os.ReadFile(m.At.Hits())), make([]byte, m.Nodes)...)
	for _, s := range m.sources {
		for i, site := range s.Sites {
			before, credited := string(s.Text[:site.Start]), hits[s.FirstNode+i] == probe.Hit
			if !strings.HasSuffix(before, "/*?*/") && credited == strings.HasSuffix(before, "/*-*/") {
				lines = append(lines, map[bool]string{true: "credited: ", false: "missed: "}[credited]+shown(s.Text, site))
			}
		}
	}
	return lines
}

func shown(text []byte, site outline.Site) string {
	first, _, _ := strings.Cut(string(text[site.Start:site.End]), "\n")
	return first
}

func TestOnlyWhatRanIsCredited(t *testing.T) {
	t.Parallel()
	files := tree{
		"Gallery.java": string(must(os.ReadFile("testdata/Gallery.java"))),
		"Limits.java":  "package shop;\ninterface Limits {\n  int MOST = 50;\n  /*-*/int UNUSED = 1;\n}\n",
		"Idle.java":    "/*-*/package shop;\n/*-*/class Idle {\n  /*-*/int field;\n}\n",
	}
	m := newMeter(t, t.TempDir(), files, files.Paths()...)
	run(t, m.At.Work, "javac -J-XX:TieredStopAtLevel=1 -g -d . *.java")
	const java = "exec java -XX:TieredStopAtLevel=1 shop.Gallery"
	if out := run(t, m.At.Work, java, m.variable(), "CERTUS_JAVA_TESTS=1"); !strings.Contains(out, "4 fields") {
		t.Errorf("reflection finds more than the source has: %s", out)
	}
	if wrong := m.wrong(); len(wrong) > 0 {
		t.Fatal(strings.Join(wrong, "\n"))
	}

	t.Run("a service is read while it runs", func(t *testing.T) {
		write(t, m.At.Hits(), nil)
		service := command(t, m.At.Work, java+" wait", m.variable())
		input := must(service.StdinPipe())
		must(0, service.Start())
		defer func() { must(0, errors.Join(input.Close(), service.Wait())) }()
		for deadline := time.Now().Add(2 * time.Minute); len(m.wrong()) > 0; time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal(m.wrong())
			}
		}
	})
	t.Run("a file that is not HEAD's earns nothing", func(t *testing.T) {
		for name, text := range files {
			write(t, filepath.Join(m.At.Work, name), []byte("\n"+text))
		}
		write(t, m.At.Hits(), nil)
		if run(t, m.At.Work, java, m.variable()); len(must(os.ReadFile(m.At.Hits()))) > 0 {
			t.Error("it was credited")
		}
	})
}
