package languages

import (
	"context"
	"slices"

	"certus/engine/lang"
)

// MinglerOf returns a runner's language, if its tests may lie inside source files.
func MinglerOf(runner string) (lang.Mingler, bool) {
	for _, l := range All() {
		if m, mingles := l.(lang.Mingler); mingles && slices.ContainsFunc(l.Runners(), func(r lang.Runner) bool { return r.Traits().Name == runner }) {
			return m, true
		}
	}
	return nil, false
}

// Split is lang.Mingler's, for a source file of any language or size.
func Split(ctx context.Context, l lang.Language, text []byte) (source, tests []byte) {
	if m, mingles := l.(lang.Mingler); mingles && len(text) <= MaxParsedBytes {
		return m.Split(ctx, text)
	}
	return text, nil
}
