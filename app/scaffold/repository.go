package scaffold

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"

	"certus/app/scaffold/pipeline"
)

const (
	// maxFileRead is how much of any one file is looked at.
	maxFileRead = 4 << 20
	// maxProjects bounds the projects of one language in a monorepo, and maxProjectDepth the folders above each.
	maxProjects     = 64
	maxProjectDepth = 3
)

// Repository is the files that a guest would receive.
type Repository struct {
	read  func(file string) ([]byte, error)
	files []string
	// passedOver holds the projects that a draft has no room for.
	passedOver []string
}

// Of is a repository of the files, which are sorted.
func Of(files []string, read func(file string) ([]byte, error)) *Repository {
	return &Repository{read: read, files: slices.DeleteFunc(files, installed.MatchString)}
}

func reader(tree fs.FS) func(string) ([]byte, error) {
	return func(file string) ([]byte, error) {
		f, err := tree.Open(file)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		return io.ReadAll(io.LimitReader(f, maxFileRead))
	}
}

// Open lists the files of tree, which is the folder dir. Those that git ignores
// are left out, since no guest will have them.
func Open(ctx context.Context, dir string, tree fs.FS) (*Repository, error) {
	list, err := exec.CommandContext(ctx, "git", "-C", dir, "-c", "core.fsmonitor=false",
		"ls-files", "-z", "--cached", "--others", "--exclude-standard").Output()
	if err != nil || len(list) == 0 {
		return walk(tree)
	}
	files := slices.DeleteFunc(strings.Split(string(list), "\x00"), func(file string) bool {
		info, err := fs.Stat(tree, file)
		return err != nil || !info.Mode().IsRegular()
	})
	slices.Sort(files)
	return Of(slices.Compact(files), reader(tree)), nil
}

// walk lists a folder that git does not know.
func walk(tree fs.FS) (*Repository, error) {
	repo := &Repository{read: reader(tree)}
	err := fs.WalkDir(tree, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && installed.MatchString(file+"/"):
			return fs.SkipDir
		case entry.Type().IsRegular():
			repo.files = append(repo.files, file)
		}
		return nil
	})
	slices.Sort(repo.files)
	return repo, err
}

var (
	installed = regexp.MustCompile(`(^|/)(\.git|node_modules|\.?venv|\.tox|site-packages|__pycache__)/`)
	// aside matches folders whose manifests and sources are not the product's.
	aside      = regexp.MustCompile(`(^|/)([._][^/]+|docs?|(example|sample|demo)(s|[_-][^/]*)?|bench(marks?)?|testdata|fixtures?|vendor|third_party|website)/`)
	testSource = regexp.MustCompile(`(^|/)(tests?|testing|__tests__|spec)/|(^|/)(test[^/]*|conftest)\.py$|[._-](test|spec)\.\w+$`)
	spawns     = regexp.MustCompile(`subprocess|shutil\.which|os\.system|child_process|execa|os/exec|PAGER`)
	quotedWord = regexp.MustCompile("[\"'`]([a-z]+)[ \"'`]")
)

func isJavaScript(file string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"}, path.Ext(file))
}

func isSource(file string) bool {
	return (isJavaScript(file) || path.Ext(file) == ".py" || path.Ext(file) == ".go") && !aside.MatchString(file)
}

func isTestSource(file string) bool { return isSource(file) && testSource.MatchString(file) }

func (r *Repository) has(file string) bool {
	_, found := slices.BinarySearch(r.files, file)
	return found
}

// text is a file's content with LF line ends, and is empty if there is none.
func (r *Repository) text(file string) string {
	if !r.has(file) {
		return ""
	}
	data, _ := r.read(file)
	data = data[:min(len(data), maxFileRead)]
	return strings.ReplaceAll(string(bytes.TrimPrefix(data, []byte("\ufeff"))), "\r\n", "\n")
}

// first returns the first of names that dir holds, as a path from the root.
func (r *Repository) first(dir string, names ...string) string {
	for _, name := range names {
		if file := path.Join(dir, name); r.has(file) {
			return file
		}
	}
	return ""
}

// under lists the files below dir that keep accepts.
func (r *Repository) under(dir string, keep func(file string) bool) []string {
	var files []string
	for _, file := range r.files {
		if (dir == "." || strings.HasPrefix(file, dir+"/")) && keep(file) {
			files = append(files, file)
		}
	}
	return files
}

// mentions reports whether any of files matches pattern.
func (r *Repository) mentions(files []string, pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(files, func(file string) bool { return pattern.MatchString(r.text(file)) })
}

// projectDirs lists the folders that hold a file of one of the names, outermost first.
func (r *Repository) projectDirs(names ...string) []string {
	var dirs []string
	for _, file := range r.files {
		if slices.Contains(names, path.Base(file)) && !aside.MatchString(file) && !testSource.MatchString(path.Dir(file)+"/") {
			dirs = appendNew(dirs, path.Dir(file))
		}
	}
	slices.SortStableFunc(dirs, func(a, b string) int { return depth(a) - depth(b) })
	room := min(len(dirs), maxProjects)
	for room > 0 && depth(dirs[room-1]) > maxProjectDepth {
		room--
	}
	r.passedOver = appendNew(r.passedOver, dirs[room:]...)
	return dirs[:room]
}

func depth(dir string) int {
	if dir == "." {
		return 0
	}
	return 1 + strings.Count(dir, "/")
}

func within(dir, parent string) bool { return parent == "." || strings.HasPrefix(dir+"/", parent+"/") }

// pinned returns the version in the first of files that dir or the root holds,
// else the tool's line of .tool-versions.
func (r *Repository) pinned(dir, tool string, files ...string) pipeline.Value {
	for _, folder := range []string{dir, "."} {
		file := r.first(folder, files...)
		if version := versionNumber.FindString(commentLine.ReplaceAllString(r.text(file), "")); version != "" {
			return pipeline.Value{Text: version, At: pipeline.Place{File: file}}
		}
		file = path.Join(folder, ".tool-versions")
		for line := range strings.Lines(r.text(file)) {
			if strings.HasPrefix(line, tool+" ") {
				return pipeline.Value{Text: versionNumber.FindString(line), At: pipeline.Place{File: file}}
			}
		}
	}
	return pipeline.Value{}
}

// hasFolder reports whether any file lies below dir.
func (r *Repository) hasFolder(dir string) bool {
	i, _ := slices.BinarySearch(r.files, dir+"/")
	return dir == "." || i < len(r.files) && strings.HasPrefix(r.files[i], dir+"/")
}

func (r *Repository) tree() pipeline.Tree { return pipeline.Tree{Names: r.files, Text: r.text} }

// excuseParts takes off the end of passedOver the folders that are built with a project which the draft has.
func (r *Repository) excuseParts(since int, isPart func(dir string) bool) {
	r.passedOver = append(r.passedOver[:since], slices.DeleteFunc(r.passedOver[since:], isPart)...)
}
