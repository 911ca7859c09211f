package observe

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/ledger/redact"
)

// Text that the ledger does not hold is marked in place, as redaction marks it.
// A program that prints a marker itself can only make its evidence unreadable.
const (
	cutOff     = "[certus: cut off]"
	unrecorded = "[certus: not recorded]"
)

var marker = regexp.MustCompile(regexp.QuoteMeta(redact.MarkerPrefix) + `[^\]]*\]?|\[certus: (?:cut off|not recorded)\]`)

// HiddenSpans returns the start and end of each part of text that stands for
// something else: a secret, or the rest of an artifact that passed a limit.
func HiddenSpans(text string) [][]int {
	if !strings.Contains(text, redact.MarkerPrefix) && !strings.Contains(text, "[certus: ") {
		return nil
	}
	return marker.FindAllStringIndex(text, -1)
}

func isHidden(text string) bool { return HiddenSpans(text) != nil }

// Hidden reports whether any part of data is redacted, cut off or unrecorded.
func Hidden(data any) bool {
	switch data := data.(type) {
	case string:
		return isHidden(data)
	case []any:
		return slices.ContainsFunc(data, Hidden)
	case map[string]any:
		for key, value := range data {
			if isHidden(key) || Hidden(value) {
				return true
			}
		}
	}
	return false
}

// Decode reads one JSON value, keeping every digit of its numbers.
func Decode(text string) (any, error) {
	if !json.Valid([]byte(text)) {
		return nil, errors.New("the text is not JSON")
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var data any
	err := decoder.Decode(&data)
	return data, err
}

// JSON spells data as JSON.
func JSON(data any) json.RawMessage { return config.JSON(data) }

// Text is a string itself, and any other data as JSON.
func Text(data any) string {
	if text, ok := data.(string); ok {
		return text
	}
	return string(JSON(data))
}
