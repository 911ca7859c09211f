package coverage

import (
	"bytes"
	"fmt"
	"path"
	"sort"

	"certus/config"
	"certus/config/shell"
	"certus/engine/change"
)

const byteOrderMark = "\xef\xbb\xbf"

// python loads the collector by two routes. PYTHONPATH reaches any interpreter,
// and a .pth file reaches one whose command replaces or ignores that variable.
func (b *builder) python(sources []change.Source, image config.Image) {
	dir := b.at.kit("python")
	b.install("collector.py", path.Join(dir, "_certus_coverage.py"), "@PLAN@", b.plan(sources, pythonProbes))
	b.install("sitecustomize.py", path.Join(dir, "sitecustomize.py"))
	b.set("PYTHONPATH", dir, ":")

	const name = "certus-coverage.pth"
	pth := fmt.Appendf(nil, "import sys; sys.path.append(%s); import _certus_coverage; sys.path.pop()\n", literal(dir))
	b.Files[b.at.kit(name)] = pth
	b.Files[path.Join(b.at.root, "usr/lib/python3/dist-packages", name)] = pth
	for minor := 8; image.OCI != "" && minor <= 16; minor++ {
		b.Files[path.Join(b.at.root, fmt.Sprintf("usr/local/lib/python3.%d/site-packages", minor), name)] = pth
	}
	b.prepare(`for home in %s "$HOME"; do for env in "$home"/* "$home"/.[!.]* "$home"/*/.venv "$home"/*/venv; do
  [ -f "$env/pyvenv.cfg" ] || continue
  for site in "$env"/lib/python3*/site-packages; do cp %s "$site/" 2>/dev/null || :; done
done; done`, shell.Quote(b.at.work), shell.Quote(b.at.kit(name)))
}

// pythonProbes places sites as the ast module does: a line, and a column in bytes.
func pythonProbes(s change.Source) []probe {
	starts := []int{len(s.Text) - len(bytes.TrimPrefix(s.Text, []byte(byteOrderMark)))}
	for i, c := range s.Text {
		if c == '\n' {
			starts = append(starts, i+1)
		}
	}
	var probes []probe
	for i, site := range s.Sites {
		if line := sort.SearchInts(starts, site.Start+1); site.Kind != change.Line && line > 0 {
			probes = append(probes, probe{s.FirstNode + i, site.Kind, line, site.Start - starts[line-1]})
		}
	}
	return probes
}
