package coverage

import (
	"strings"
	"unicode/utf16"

	"certus/engine/change"
)

func (b *builder) node(sources []change.Source) {
	collector := b.at.kit("collector.cjs")
	b.install("collector.cjs", collector, "@PLAN@", b.plan(sources, nodeProbes))
	b.setFlags("node", "NODE_OPTIONS", "--require="+collector)
}

// nodeProbes places sites as JavaScript indexes a string, in UTF-16 units and
// with no byte order mark.
func nodeProbes(s change.Source) []probe {
	text := strings.TrimPrefix(string(s.Text), byteOrderMark)
	skipped := len(s.Text) - len(text)
	index := make([]int32, len(s.Text)+1)
	var units int32
	for i, r := range text {
		index[skipped+i] = units
		units += int32(utf16.RuneLen(r))
	}
	index[len(s.Text)] = units

	var probes []probe
	for i, site := range s.Sites {
		if site.Kind != change.Line {
			probes = append(probes, probe{s.FirstNode + i, site.Kind, int(index[site.Start]), int(index[site.End])})
		}
	}
	return probes
}
