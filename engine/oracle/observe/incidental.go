package observe

import (
	"encoding/json"
	"regexp"
)

// Masked stands for a part of a text that says nothing about the code.
const Masked = "…"

// Word keeps an id, a number or a timestamp in one piece.
var Word = regexp.MustCompile(`[\pL\pN_]+(?:[-:.+][\pL\pN_]+)*`)

// Stored readings of `preserves` depend on what these match.
var (
	duration = regexp.MustCompile(`\b\d+(\.\d+)? ?(ns|µs|us|ms|s|secs?|(milli)?seconds?)\b`)
	// generated finds a time of day, a Unix time, a UUID, a long hexadecimal
	// number, an address, a JSON Web Token, or a jumble of letters and digits.
	generated = regexp.MustCompile(`\d:\d\d|(^|[^\d.])[12]\d{9}|[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}|[[:xdigit:]]{16}|0x[[:xdigit:]]{6}|eyJ\w{8}|([A-Za-z]+\d+){3}`)
	// measuredKey names a field or header whose bare numbers are of the same kinds.
	measuredKey = regexp.MustCompile(`(?i)duration|elapsed|latency|uptime|runtime|timing|(response|process|processing|execution)[-_]?time|(^|[-_])(took|ttl|pid)($|[-_])`)
	unixTime    = regexp.MustCompile(`^[12]\d{9}`)
	digits      = regexp.MustCompile(`\d+(\.\d+)?`)
)

// WithoutIncidentals masks what looks like a clock, a duration or a generated ID
// in a string or number that was found under key. It leaves other data alone.
func WithoutIncidentals(key string, data any) any {
	switch data := data.(type) {
	case string:
		return maskIncidentals(key, data)
	case json.Number:
		if measuredKey.MatchString(key) || unixTime.MatchString(string(data)) {
			return json.Number("0")
		}
	}
	return data
}

func maskIncidentals(key, text string) string {
	text = Word.ReplaceAllStringFunc(duration.ReplaceAllString(text, Masked), func(word string) string {
		if generated.MatchString(word) {
			return Masked
		}
		return word
	})
	if measuredKey.MatchString(key) {
		return digits.ReplaceAllString(text, Masked)
	}
	return text
}
