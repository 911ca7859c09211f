package languages

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"certus/engine/lang/mutation"
)

// TestFaults reads sources in which each line ends with a comment that lists its faults, or has none.
func TestFaults(t *testing.T) {
	for name, source := range map[string]string{
		"a.py": `
LIMIT: Literal[3] = 3  ## 3 → 4
TIMEOUT = 30
@lru_cache(maxsize=64)
def fee(days: int, strict=False):  ## False → True
    logger.info("charging %d", days + 1)
    if verbose:
        print(days * 2)
    if sys.platform == "win32":
        import msvcrt
    if device.os.name:  ## device.os.name → not (device.os.name)
        import mobile
    if days in cache:
        return cache[days]  ## cache[days] → None
    cache[days] = days
    if days > LIMIT and strict:  ## days > LIMIT and strict → not (days > LIMIT and strict) | and → or | > → >=
        raise ValueError("over %d" % (LIMIT + 1))  ## raise ValueError("over %d" % (LIMIT + 1)) →
    if days > most:  ## days > most → not (days > most)
        days = most
    kind = "late"  ## "late" → ""
    text = "Pay " + kind
    total += math.log(days - 1.5)  ## total += math.log(days - 1.5) → | - → + | 1.5 → 2.5
    file.close()
    if late: notify()  ## late → not (late)
    return kind == name  ## kind == name → not (kind == name)
`,
		"a.ts": `
enum Size { Small = 1 }
type Days = 1 | 2
export function fee(days: Days, bufferSize = 64): number {
  console.log(days + 1)
  if (days >= limit || late) {  ## days >= limit || late → !(days >= limit || late) | || → && | >= → >
    throw new RangeError('over ' + limit * 2)  ## throw new RangeError('over ' + limit * 2) →
  }
  late && notify()
  metrics.count(1)
  seen.push(days % 7)  ## seen.push(days % 7) → | % → * | 7 → 8
  return days  ## days → undefined
}
next = null
list.last = null  ## list.last = null →
const half = (n) => n / two  ## n / two → undefined | / → *
`,
		"a.go": `package a
const limit = 3
func Fee(days int, name string) (int, error) {
	log.Printf("charging %d", days+1)
	rows := make([]int, 0, days*2)  ## 0 → 1
	late := days - 7  ## - → + | 7 → 8
	price := rate(days) * 2
	if err := check(days); err != nil {
		return days, fmt.Errorf("day %d: %w", days+1, err)  ## fmt.Errorf("day %d: %w", days+1, err) → nil
	}
	if late > limit && name == "ada" {  ## late > limit && name == "ada" → !(late > limit && name == "ada") | && → || | > → >= | name == "ada" → !(name == "ada") | "ada" → ""
		price++  ## price++ →
	}
	err = nil
	list.last = nil  ## list.last = nil →
	mu.Lock()
	panic("no")
	return price, nil  ## price → 0
}
`,
	} {
		t.Run(name, func(t *testing.T) {
			var code strings.Builder
			want, got := map[int]string{}, map[int]string{}
			for i, line := range strings.Split(source, "\n") {
				line, faults, marked := strings.Cut(line, "  ## ")
				if fmt.Fprintln(&code, line); marked {
					want[i] = faults
				}
			}
			text := code.String()
			faults, parsed := Of(name).(mutation.Mutator).Faults(t.Context(), name, []byte(text))
			for _, f := range faults {
				if f.OfPlatform {
					continue
				}
				line := strings.Count(text[:f.Start], "\n")
				got[line] = strings.TrimSpace(strings.TrimPrefix(fmt.Sprintf("%s | %s → %s", got[line], text[f.Start:f.End], f.Text), " | "))
			}
			if diff := cmp.Diff(want, got); diff != "" || !parsed {
				t.Errorf("parsed: %t\n%s", parsed, diff)
			}
		})
	}
}
