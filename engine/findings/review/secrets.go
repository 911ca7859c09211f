package review

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	leaks "github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"
	"github.com/zricethezav/gitleaks/v8/report"

	"certus/engine/record"
)

const (
	// MaxSecretBytes bounds the added text that is searched for secrets.
	MaxSecretBytes = 4 << 20
	// The detector's time grows with matches times lines, so it is given
	// windows. They overlap by more than the longest private key.
	window, overlap = 64 << 10, 8 << 10
)

// detector compiles gitleaks' rules on first use, which takes longer than most
// commands do. Its own constructor is avoided because it sets global state.
var detector = sync.OnceValues(func() (*detect.Detector, error) {
	var raw leaks.ViperConfig
	if err := toml.Unmarshal([]byte(leaks.DefaultConfig), &raw); err != nil {
		return nil, err
	}
	rules, err := raw.Translate()
	if err != nil {
		return nil, err
	}
	return detect.NewDetector(rules), nil
})

var illustrative = regexp.MustCompile(`(?i)\b(docs?|examples?|samples?|fixtures?|tests?|testdata)\b.*/|\.(md|rst|example|sample)$`)

// madeUp reports whether a match is of a kind that tests and documents invent
// freely. A provider's own key format counts wherever it is.
func madeUp(f *file, rule string) bool {
	return slices.Contains([]string{"generic-api-key", "jwt", "curl-auth-header", "curl-auth-user"}, rule) &&
		(f.isTest() || illustrative.MatchString(f.Path))
}

func (r *reviewer) secrets() {
	left := MaxSecretBytes
	for _, f := range r.files {
		if len(f.after) == 0 || len(f.Added) == 0 {
			continue
		}
		d, err := detector()
		if err != nil {
			r.incomplete(f, "the secret detector did not load")
			return
		}
		// One text for all the hunks, since each call has a fixed cost.
		var numbers []int
		var added strings.Builder
		for n, line := range f.added() {
			numbers = append(numbers, n)
			added.WriteString(line + "\n")
		}
		if added.Len() > left {
			r.incomplete(f, fmt.Sprintf("only %d MiB of added text is searched for secrets", MaxSecretBytes>>20))
			continue
		}
		left -= added.Len()
		before, reported := strings.Join(f.before, "\n"), 0
		for _, leak := range scan(d, f.Path, added.String()) {
			if r.counts["secret"] >= MaxPerRule {
				return
			}
			if line := numbers[min(leak.StartLine, len(numbers)-1)]; line != reported && !madeUp(f, leak.RuleID) && !strings.Contains(before, leak.Secret) {
				reported = line
				r.remark("secret", record.Warning, f, line,
					"This looks like a credential (%s). If it is real, revoke it: the commit keeps it even when the line is removed. If not, add gitleaks:allow to the line.", leak.RuleID)
			}
		}
	}
}

// scan returns the matches in text, in order, with lines counted from 0.
func scan(d *detect.Detector, path, text string) (found []report.Finding) {
	for line := 0; ; {
		//nolint:staticcheck // Detect takes no other type in this major version.
		found = append(found, d.Detect(detect.Fragment{Raw: text[:min(window, len(text))], FilePath: path, StartLine: line})...)
		if len(text) <= window {
			break
		}
		line += strings.Count(text[:window-overlap], "\n")
		text = text[window-overlap:]
	}
	slices.SortFunc(found, func(a, b report.Finding) int {
		return cmp.Or(cmp.Compare(a.StartLine, b.StartLine), cmp.Compare(a.RuleID, b.RuleID))
	})
	return found
}
