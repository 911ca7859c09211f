package search_test

import (
	"fmt"
	"strings"
	"testing"

	"certus/config"
)

func TestGoThatWouldExhaustTheTypeCheckerIsNotRead(t *testing.T) {
	const test = "package m\n\nimport \"testing\"\n\nfunc TestFee(t *testing.T) { Fee(1) }\n"
	for doublings, read := range map[int]bool{2: true, 40: false} {
		var source strings.Builder
		fmt.Fprintf(&source, "package m\n\nfunc Fee(n int) int { return 50 + len(s%d) }\n\nconst s0 = %q\n", doublings, strings.Repeat("x", 1000))
		for i := range doublings {
			fmt.Fprintf(&source, "const s%d = s%d + s%[2]d\n", i+1, i)
		}
		if got := script(t, config.GoTest, "m.go", source.String(), "m_test.go", test); (got != nil) != read {
			t.Errorf("a string doubled %d times: read is %t", doublings, got != nil)
		}
	}
}
