package config

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"time"
)

// Limits on a claim file.
const (
	MaxSteps       = 200
	MaxObligations = 200
	MaxUntil       = Duration(time.Hour)
)

// ParseClaim reads a claim file. Check then holds it against an environment.
func ParseClaim(file string, data []byte) (*Claim, error) { return parse(file, data, &Claim{}) }

// IsClaimFile reports whether a path of the repository is read as a claim.
func IsClaimFile(path string) bool {
	return strings.HasPrefix(path, ClaimsDir+"/") && (strings.HasSuffix(path, ".yaml") || strings.HasSuffix(path, ".yml"))
}

func (c *Claim) validate(at place) {
	if !checkCount(at.key("plan"), len(c.Plan), MaxSteps) || !checkCount(at.key("obligations"), len(c.Obligations), MaxObligations) {
		return
	}
	whole := scope{plan: c.Plan, known: len(c.Plan), broken: at.key("plan").silent()}
	var steps, obligations []string
	for i := range c.Plan {
		whole.broken = whole.broken || at.key("plan").index(i).key("id").silent()
	}
	for i, step := range c.Plan {
		here := at.key("plan").index(i)
		steps = checkUnique(here.key("id"), step.ID, steps)
		whole.upTo(i).checkAction(here.key(string(step.Boundary())), step.Boundary())
		if step.Until != nil {
			whole.upTo(i+1).checkConditions(here.key("until"), step.Until.Expect, step.Until.Assert)
		}
	}
	for i, obligation := range c.Obligations {
		here := at.key("obligations").index(i)
		obligations = checkUnique(here.key("id"), obligation.ID, obligations)
		whole.checkConditions(here, obligation.Expect, obligation.Assert)
		whole.checkLiteral(here.key("measure"), "name the observation with observe")
		for j, path := range obligation.Preserves {
			whole.checkPath(here.key("preserves").index(j), path)
		}
		if obligation.Except != nil {
			obligation.Except.check(here.key("except"), obligation.Preserves)
		}
	}
}

func checkUnique(at place, id string, taken []string) []string {
	if slices.Contains(taken, id) {
		at.errorf("the id %s is already used", quote(id))
	}
	return append(taken, id)
}

// reservedInCEL lists the words that cannot name a variable there.
func reservedInCEL() []string {
	return strings.Fields(`true false null in as break const continue else for function if import
		let loop package namespace return var void while`)
}

func (s *Step) validate(at place) {
	switch id := at.key("id"); {
	case !variablePattern.MatchString(s.ID) || len(s.ID) > 63:
		id.refuse("%s cannot be named in an expression; use at most 63 letters, digits and _, as in create_order", quote(s.ID))
	case slices.Contains(reservedInCEL(), s.ID), s.ID == "datastores":
		id.refuse("%s is a reserved word; choose another id", quote(s.ID))
	}
	at.exactlyOne("http", "exec", "sql", "browser", "assistant")
}

func (s *HTTPStep) defaults() { s.Method = "GET" }

func (s *HTTPStep) validate(at place) {
	if s.Method = cleanMethod(at.key("method"), s.Method); s.Method == "" {
		at.key("method").errorf("must not be empty")
	}
	if !strings.HasPrefix(s.Path, "${") {
		checkURLPath(at.key("path"), s.Path)
	}
	checkHeaders(at.key("headers"), s.Headers)
	at.atMostOne("json", "form", "body", "body_file")
	s.BodyFile = cleanPath(at.key("body_file"), s.BodyFile)
}

func (s *ExecStep) validate(at place) {
	s.Dir = cleanDir(at.key("dir"), s.Dir)
	checkVariables(at.key("env"), s.Env)
	cleanGlobs(at.key("files"), s.Files)
}

func (u *Until) defaults() {
	u.Timeout, u.Every = Duration(30*time.Second), Duration(500*time.Millisecond)
}

func (u *Until) validate(at place) {
	at.atLeastOne("expect", "assert")
	checkFilled(at, "expect", "assert")
	if u.Timeout > MaxUntil {
		at.key("timeout").errorf("a step may be repeated for at most 1h")
	}
	if at.key("every").written() && u.Every < Duration(10*time.Millisecond) {
		at.key("every").errorf("must be at least 10ms")
	}
}

// checkFilled refuses keys that are present and empty, where reading them as
// absent would silently drop a check.
func checkFilled(at place, keys ...string) {
	for _, key := range keys {
		if n := at.key(key).node; n != nil && len(n.items)+len(n.keys) == 0 && (n.null() || strings.TrimSpace(n.text) == "") {
			at.key(key).refuse("is empty, so it checks nothing")
		}
	}
}

var obligationID = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$`)

func (o *Obligation) validate(at place) {
	if !obligationID.MatchString(o.ID) {
		at.key("id").errorf("%s must be at most 100 letters, digits, _, . and -, as in total-is-stored", quote(o.ID))
	}
	checks := []string{"expect", "assert", "preserves", "measure", "checker"}
	checkFilled(at, checks...)
	at.atMostOne(checks...)
	if strings.TrimSpace(o.Statement) == "" && !at.key("statement").silent() &&
		!slices.ContainsFunc(checks, func(key string) bool { return at.key(key).attempted() }) {
		at.errorf("has nothing to check; give it a statement or one of %s", strings.Join(checks, ", "))
	}
}

func (e *Expectation) validate(at place) {
	conditions := []string{"equals", "contains", "matches", "present", "absent", "gt", "gte", "lt", "lte"}
	checkFilled(at, conditions[2:]...)
	set := slices.DeleteFunc(slices.Clone(conditions), func(key string) bool {
		return at.key(key).node == nil && !at.key(key).silent()
	})
	switch {
	case len(set) == 0:
		at.errorf("has no condition; add one of %s", strings.Join(conditions, ", "))
	case e.Absent && len(set) > 1:
		at.errorf("a value that is absent can meet no other condition")
	}
	if at.key("present").written() && !e.Present {
		at.key("present").errorf("write absent: true in place of present: false")
	}
	if at.key("absent").written() && !e.Absent {
		at.key("absent").errorf("write present: true in place of absent: false")
	}
	if slices.Contains([]string{`""`, "{}", "[]"}, string(e.Contains)) {
		at.key("contains").errorf("everything contains %s, so this checks nothing; use equals or present", e.Contains)
	}
	if pattern := checkRegexp(at.key("matches"), e.Matches); e.Matches != "" && pattern != nil && matchesAnything(pattern) {
		at.key("matches").errorf("%s matches any text, so this checks nothing; anchor it with ^ and $", quote(e.Matches))
	}
}

// matchesAnything reports whether a pattern can match the empty string with no
// anchor, and so matches within every text.
func matchesAnything(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpStar, syntax.OpQuest:
		return true
	case syntax.OpRepeat:
		return re.Min == 0 || matchesAnything(re.Sub[0])
	case syntax.OpCapture, syntax.OpPlus, syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, matchesAnything)
	case syntax.OpConcat:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !matchesAnything(sub) })
	default:
		return false
	}
}
