package testfile

import (
	"regexp"
	"slices"
	"strings"
)

// Names is a set of the names by which tests reach source.
type Names map[string]bool

var word = regexp.MustCompile(`[\pL\pN_$]+`)

// compound matches a name that stands for one use of a type: Type::function, or Type{} for its literals.
var compound = regexp.MustCompile(`^[A-Z]\w*(::\w+|\{\})$`)

// In returns a name that the text holds as a word, or a compound one that it is, or "".
func (n Names) In(text string) string {
	if n[text] && compound.MatchString(text) {
		return text
	}
	if words := word.FindAllString(text, -1); len(n) > 0 {
		if i := slices.IndexFunc(words, func(w string) bool { return n[w] }); i >= 0 {
			return words[i]
		}
	}
	return ""
}

// whole returns a piece and all that it absorbed.
func (p *Piece) whole() []*Piece {
	all, seen := []*Piece{p}, map[*Piece]bool{p: true}
	for i := 0; i < len(all); i++ {
		for _, part := range all[i].parts {
			if !seen[part] {
				seen[part], all = true, append(all, part)
			}
		}
	}
	return all
}

func (p *Piece) code() (tokens []token) {
	for _, part := range p.whole() {
		tokens = append(tokens, part.tokens...)
	}
	return tokens
}

var spelledAsCode = regexp.MustCompile(`.[_\p{Lu}]`)

// mentions returns one of the names that a piece spells. In a sentence, only a
// name that no ordinary word is like counts.
func (p *Piece) mentions(names Names) string {
	for _, t := range p.code() {
		if name := names.In(t.text); name != "" && (!strings.Contains(t.text, " ") || spelledAsCode.MatchString(name)) {
			return name
		}
	}
	return ""
}

// needs gives, for each piece, one of the names that it uses, itself or through
// the file's helpers. With viaSetup a test also needs what the hooks around it do.
func (f *File) needs(names Names, viaSetup bool) map[*Piece]string {
	needs := map[*Piece]string{}
	if len(names) == 0 {
		return needs
	}
	var next []*Piece
	for _, p := range f.Pieces {
		if needs[p] = p.mentions(names); needs[p] != "" {
			next = append(next, p)
		}
	}
	users := usersOf(f)
	for ; len(next) > 0; next = next[1:] {
		for _, b := range next[0].binds() {
			for _, user := range users[b] {
				if needs[user] == "" && (b.name != "" || viaSetup) {
					needs[user], next = needs[next[0]], append(next, user)
				}
			}
		}
	}
	return needs
}
