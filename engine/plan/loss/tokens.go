package loss

import (
	"regexp"
	"slices"
	"strings"

	"certus/engine/lang/outline"
)

// What a statement is can be told from its tokens, much alike in each language.

var (
	namePattern = regexp.MustCompile(`^[#$\pL_][$\pL\pN_]*$`)
	keywords    = set("and as assert async await const def default elif else export for from func function if import in is let not of or range return static var while with")
)

func set(words string) map[string]bool {
	all := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		all[word] = true
	}
	return all
}

func isName(token string) bool { return namePattern.MatchString(token) && !keywords[token] }

func isString(token string) bool { return len(token) > 1 && strings.HasSuffix(token, `"`) }

func hasAny(tokens []string, words map[string]bool) bool {
	return slices.ContainsFunc(tokens, func(token string) bool { return words[token] })
}

func wordsOf(tokens []string) []outline.Word {
	words := make([]outline.Word, len(tokens))
	for i, token := range tokens {
		words[i].Text = token
	}
	return words
}

// outside returns the tokens that are in no brackets, with the outermost brackets themselves.
func outside(tokens []string) (kept []string) {
	depth := 0
	for _, token := range tokens {
		if outline.Closes(token) {
			depth--
		}
		if depth <= 0 {
			kept = append(kept, token)
		}
		if outline.Opens(token) {
			depth++
		}
	}
	return kept
}

// defines returns the name of the function or class that a statement defines, or "".
func defines(c *outline.Code) string {
	if c.Unit != nil && c.Unit.Name != "" {
		return c.Unit.Name
	}
	tokens := outside(c.Own())
	if i := slices.IndexFunc(tokens, func(t string) bool { return t == "def" || t == "class" || t == "enum" }); i >= 0 && i+1 < len(tokens) {
		if isName(tokens[i+1]) && !slices.Contains(tokens[:i], "=") {
			return tokens[i+1]
		}
	}
	return ""
}

var assignment = regexp.MustCompile(`^(:|[-+*/%|&^]|\*\*|//|<<|>>|\|\||&&|\?\?)?=$`)

// target returns what a statement assigns to, or nil.
func target(c *outline.Code) []string {
	tokens, depth := c.Own(), 0
	for i, token := range tokens {
		switch {
		case outline.Opens(token):
			depth++
		case outline.Closes(token):
			depth--
		case depth == 0 && assignment.MatchString(token):
			return tokens[:i]
		}
	}
	return nil
}

// binds returns the names that a statement defines or assigns to, or to a part of.
func binds(c *outline.Code) (names []string) {
	if name := defines(c); name != "" {
		return []string{name}
	}
	tokens := target(c)
	if i := slices.Index(outside(tokens), ":"); i >= 0 {
		tokens = outside(tokens)[:i] // a type follows
	}
	for i, token := range tokens {
		if isName(token) && token != "_" && (i == 0 || tokens[i-1] != ".") {
			names = append(names, token)
		}
	}
	return names
}

// imported is an import statement.
type imported struct {
	module string
	// names holds what it binds. It is empty for a file that is only loaded.
	names []string
	// as gives, for each, what it is called in the module.
	as map[string]string
}

// importOf returns nil for another statement.
func importOf(c *outline.Code) *imported {
	tokens := c.Own()
	required := slices.Index(tokens, "require")
	var bound []string
	found := &imported{as: map[string]string{}}
	switch {
	case len(tokens) < 2:
		return nil
	case required >= 0 && required == len(tokens)-4 && isString(tokens[required+2]):
		found.module, bound = tokens[required+2], tokens[:required]
	case tokens[0] == "from" && slices.Contains(tokens, "import"):
		i := slices.Index(tokens, "import")
		found.module, bound = strings.Join(tokens[1:i], ""), tokens[i+1:]
	case tokens[0] == "import" && tokens[1] != "(" && slices.ContainsFunc(tokens, isString):
		i := slices.IndexFunc(tokens, isString)
		found.module, bound = tokens[i], tokens[1:i]
	case tokens[0] == "import" && tokens[1] != "(" && tokens[1] != ".":
		bound = tokens[1:]
	default:
		return nil
	}
	for part := range strings.SplitSeq(strings.Join(bound, " "), ",") {
		names := slices.DeleteFunc(strings.Fields(part), func(token string) bool { return !isName(token) && token != "*" })
		if len(names) == 0 {
			continue
		}
		name := names[0]
		if strings.Contains(part, " as ") || strings.Contains(part, ":") {
			name = names[len(names)-1]
		}
		found.names, found.as[name] = append(found.names, name), found.module+" "+strings.Join(names, " ")
	}
	return found
}

// imports gives where each name that a file imports comes from.
func (v version) imports() map[string][]string {
	origins := map[string][]string{}
	for c := range v.root.All() {
		if i := importOf(c); i != nil && c.Unit != nil {
			for _, name := range i.names {
				origins[name] = append(origins[name], i.as[name])
			}
		}
	}
	return origins
}

// uses returns the tokens of some code, outside its imports.
func uses(within *outline.Code) map[string]bool {
	used := map[string]bool{}
	for c := range within.All() {
		if c.Unit == nil || importOf(c) == nil {
			for _, token := range c.Own() {
				used[token] = true
			}
		}
	}
	return used
}
