package loss

import (
	"regexp"
	"slices"
	"strings"

	"certus/engine/lang/outline"
)

// keeping decides whether a test's new form asks all that its old one did. That
// holds if it only gains checks, cases and further steps, or pins an answer down.
type keeping struct {
	// used holds the old form's tokens, and looped those that its file loops over.
	used, looped map[string]bool
	// words counts those compared so far, in the whole change.
	words *int
}

// maxCompared bounds the words that are compared. Past it, every edited test is in doubt.
const maxCompared = 20_000_000

// doubt is a statement of the old form that is lost, or one of the new that may get in its way.
type doubt struct{ lost, added *outline.Code }

var (
	checking = regexp.MustCompile(`^(?i:assert\w*|expect|require|raises|warns)$|^(Error|Fatal)f?$`)
	// remarking matches the calls that change nothing which a test looks at.
	remarking = regexp.MustCompile(`^(print|console \. \w+|t \. (Logf?|Helper|Parallel|diagnostic)) \(`)
	// failing matches a Go test's failure, whose message may be reworded.
	failing       = regexp.MustCompile(`^\w+ \. (Error|Fatal)f? \(`)
	leaves        = set("return continue break goto exit Exit Goexit recover skip skipTest Skip Skipf SkipNow xfail todo")
	precedesValue = set("= := , ( in of range")
	loops         = set("for forEach each parametrize ParameterizedTest")
)

func isCheck(c *outline.Code) bool { return slices.ContainsFunc(c.Own(), checking.MatchString) }

func loopedOver(root *outline.Code) map[string]bool {
	looped := map[string]bool{}
	for c := range root.All() {
		if tokens := c.Own(); hasAny(tokens, loops) {
			for _, token := range tokens {
				looped[token] = true
			}
		}
	}
	return looped
}

func (k keeping) doubt(old, now *outline.Code) *doubt {
	if *k.words += len(old.Words) + len(now.Words); *k.words > maxCompared {
		return &doubt{lost: old}
	}
	was, is := k.shapeOf(old), k.shapeOf(now)
	if !was.sameHead(is) {
		return &doubt{lost: old}
	}
	for i, block := range was.blocks {
		if d := k.doubtBlock(block, is.blocks[i], old.IsFunction()); d != nil {
			return d
		}
	}
	return nil
}

// doubtBlock asks that the old statements all stay, in order. Whatever follows the last in a function comes too late to matter.
func (k keeping) doubtBlock(old, now []*outline.Code, endsFunction bool) *doubt {
	for _, was := range old {
		if slices.Equal(was.Own(), []string{"pass"}) {
			continue
		}
		// A doubt from within a statement says more than that the whole is lost.
		nearest := &doubt{lost: was}
		i := slices.IndexFunc(now, func(is *outline.Code) bool {
			d := k.doubt(was, is)
			if d != nil && nearest.lost == was {
				nearest = d
			}
			return d == nil
		})
		if i < 0 {
			return nearest
		}
		if j := slices.IndexFunc(now[:i], k.interferes); j >= 0 {
			return &doubt{added: now[j]}
		}
		now = now[i+1:]
	}
	if j := slices.IndexFunc(now, k.interferes); j >= 0 && !endsFunction {
		return &doubt{added: now[j]}
	}
	return nil
}

// interferes reports whether a new statement may keep the old ones after it from running, or change what they see.
func (k keeping) interferes(c *outline.Code) bool {
	checks := false
	for inner := range c.All() {
		// Go's := makes a new variable of an old name, within the statement.
		scoped := slices.Contains(inner.Own(), ":=") && (inner != c || len(c.Inner()) > 0)
		if hasAny(inner.Own(), leaves) || !scoped && hasAny(binds(inner), k.used) {
			return true
		}
		checks = checks || isCheck(inner)
	}
	return !checks && len(binds(c)) == 0 && importOf(c) == nil && !remarking.MatchString(strings.Join(c.Own(), " "))
}

// shape is a statement taken apart.
type shape struct {
	// head holds its tokens, with a mark in place of each block and of each table.
	head   []string
	blocks [][]*outline.Code
	tables [][]string
}

const blockMark, tableMark = "\x01", "\x02"

func (k keeping) shapeOf(c *outline.Code) (s shape) {
	own := c.Own()
	listsCases := !isCheck(c) && hasAny(binds(c), k.looped) || hasAny(own, loops) && !slices.Contains(own, "assert")
	for i := 0; i < len(c.Words); i++ {
		switch w := c.Words[i]; {
		case w.Code != nil && i > 0 && c.Words[i-1].Code != nil:
			s.blocks[len(s.blocks)-1] = append(s.blocks[len(s.blocks)-1], w.Code)
		case w.Code != nil:
			s.head, s.blocks = append(s.head, blockMark), append(s.blocks, []*outline.Code{w.Code})
		case listsCases && opensTable(s.head, w.Text):
			rows, length := rowsOf(c.Words[i:])
			s.head, s.tables, i = append(s.head, tableMark), append(s.tables, rows), i+length-1
		default:
			s.head = append(s.head, w.Text)
		}
	}
	return s
}

func opensTable(before []string, token string) bool {
	awaitsValue := len(before) > 0 && precedesValue[before[len(before)-1]]
	return token == "{" || outline.Opens(token) && (awaitsValue || len(before) == 0)
}

// rowsOf spells the items of the list that words start with, and counts its words.
func rowsOf(words []outline.Word) (rows []string, length int) {
	depth, start := 0, 1
	for i, w := range words {
		if outline.Opens(w.Text) {
			depth++
		} else if outline.Closes(w.Text) {
			depth--
		}
		if depth == 0 || depth == 1 && w.Text == "," {
			if i > start {
				rows = append(rows, outline.Spell(words[start:i]))
			}
			start = i + 1
		}
		if depth == 0 {
			return rows, i + 1
		}
	}
	return append(rows, outline.Spell(words)), len(words)
}

func (was shape) sameHead(is shape) bool {
	if len(was.blocks) != len(is.blocks) || len(was.tables) != len(is.tables) {
		return false
	}
	for i, rows := range was.tables {
		if slices.ContainsFunc(rows, func(row string) bool { return !slices.Contains(is.tables[i], row) }) {
			return false
		}
	}
	if slices.Equal(was.head, is.head) {
		return true
	}
	return failing.MatchString(strings.Join(was.head, " ")) && failing.MatchString(strings.Join(is.head, " ")) || pins(was.head, is.head)
}

// equalities match a check that one expression, with no operator, equals a literal.
var equalities = func() (forms []*regexp.Regexp) {
	for _, form := range []string{
		`assert S == L`, `self \. assertEqual \( S , L \)`,
		`(?:t \. )?assert \. (?:equal|strictEqual|deepEqual|deepStrictEqual) \( S , L \)`, `expect \( S \) \. (?:toBe|toEqual|toStrictEqual) \( L \)`,
		`if S != L \x01`, `if (\w+ := .+ \w+) != L \x01`,
	} {
		form = strings.NewReplacer(" S ", ` (\w+(?: \. \w+| \( [^()]*\)| \[ [^\[\]]*\])*) `, " L", ` (?:(?:- )?[\d.]+|"[^"{$]*")`).Replace(form)
		forms = append(forms, regexp.MustCompile("^"+form+"$"))
	}
	return forms
}()

// checkWords matches the names that only spell a check.
var checkWords = regexp.MustCompile(`^(self|t|assert\w*|expect|ok|notEqual|to[A-Z]\w*|None|null|undefined|nil)$`)

// pins reports whether the new check gives the exact value of all that the old one
// looked at. Both pass on the same code, so whatever fails the old fails the new.
func pins(was, is []string) bool {
	subject := func(tokens []string) string {
		for _, form := range equalities {
			if match := form.FindStringSubmatch(strings.Join(tokens, " ")); match != nil {
				return match[1]
			}
		}
		return ""
	}
	pinned := subject(is)
	before, after, found := strings.Cut(strings.Join(was, " ")+" ", " "+pinned+" ")
	if pinned == "" || !found || subject(was) != "" || was[0] != is[0] && (was[0] == "if" || is[0] == "if") {
		return false
	}
	rest := strings.Fields(before + " " + after)
	return (was[0] == "if" || slices.ContainsFunc(rest, checking.MatchString)) &&
		!slices.ContainsFunc(rest, func(token string) bool { return isName(token) && !checkWords.MatchString(token) })
}
