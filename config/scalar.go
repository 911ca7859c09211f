package config

import (
	"bytes"
	"encoding/json"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v4"
)

// decodeText takes any scalar as it was written, so 1.10 and 007 survive.
func decodeText(at place, f field) string {
	n := at.node
	switch choices := f.enum(); {
	case n.kind == yaml.MappingNode:
		at.refuse(`expected text, not a mapping; quote text that holds ": " or starts with {`)
	case n.kind != yaml.ScalarNode:
		at.refuse("expected text, not %s", n.describe())
	case choices != nil && !slices.Contains(choices, n.text):
		at.refuse("%s", unknown("value", n.text, choices))
	}
	return n.text
}

func decodeBool(at place) bool {
	value, err := strconv.ParseBool(at.node.text)
	if at.node.tag != "!!bool" || err != nil {
		at.refuse("expected true or false, not %s", at.node.describe())
	}
	return value
}

func decodeInteger(at place, v reflect.Value, f field) {
	text := string(decodeNumber(at))
	whole, err := strconv.ParseInt(text, 10, v.Type().Bits())
	v.SetInt(whole)
	value, _ := strconv.ParseFloat(text, 64)
	switch least, most, bounded := f.bounds(); {
	case bounded && (value < least || value > most):
		at.refuse("must be from %s to %s, not %s", humanize.Ftoa(least), humanize.Ftoa(most), at.node.describe())
	case err != nil && strings.ContainsAny(text, ".eE"):
		at.refuse("expected a whole number, not %s", at.node.describe())
	case err != nil:
		at.refuse("%s is out of range", at.node.describe())
	}
}

func decodeNumber(at place) json.Number {
	number, ok := numberOf(at)
	if !ok && decimal.MatchString(at.node.text) {
		at.refuse("expected a number; remove the quotes around %s", quote(at.node.text))
	} else if !ok {
		at.refuse("expected a number, not %s", at.node.describe())
	}
	return number
}

var (
	decimal  = regexp.MustCompile(`^(?:(-)|\+)?(?:(\d+)(?:\.(\d*))?|\.(\d+))([eE][-+]?\d+)?$`)
	prefixed = regexp.MustCompile(`^0(x[0-9a-fA-F]+|o[0-7]+)$`)
)

// numberOf spells a number of YAML 1.2 as JSON, digit for digit.
func numberOf(at place) (json.Number, bool) {
	n := at.node
	if !n.plain && n.tag != "!!int" && n.tag != "!!float" {
		return "", false
	}
	if len(n.text) <= 256 && prefixed.MatchString(n.text) { // changing base is quadratic
		value, _ := new(big.Int).SetString(n.text, 0)
		return json.Number(value.String()), true
	}
	parts := decimal.FindStringSubmatch(n.text)
	if parts == nil {
		return "", false
	}
	sign, whole, fraction, exponent := parts[1], parts[2], parts[3]+parts[4], parts[5]
	switch {
	case len(whole) > 1 && whole[0] == '0':
		at.refuse("%s could be octal, decimal or text; drop the leading zero or add quotes", quote(n.text))
	case len(exponent) > len("e-1000"):
		at.refuse("the exponent of %s is too large; add quotes if it is text", quote(n.text))
	case whole == "":
		whole = "0"
	}
	if fraction != "" {
		fraction = "." + fraction
	}
	return json.Number(sign + whole + fraction + exponent), true
}

// appendJSON writes a value as JSON, keeping the order of keys.
func appendJSON(out []byte, at place) []byte {
	n := at.node
	switch {
	case n.kind == yaml.MappingNode:
		out = append(out, '{')
		for i, key := range n.keys {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(append(append(out, JSON(key)...), ':'), at.key(key))
		}
		return append(out, '}')
	case n.kind == yaml.SequenceNode:
		out = append(out, '[')
		for i := range n.items {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, at.index(i))
		}
		return append(out, ']')
	case n.null():
		if n.text == "" {
			at.refuse(`the value is missing; write null or "" if that is meant`)
		}
		return append(out, "null"...)
	case n.tag == "!!bool":
		return strconv.AppendBool(out, decodeBool(at))
	}
	if number, ok := numberOf(at); ok {
		return append(out, number...)
	}
	if n.tag == "!!int" || n.tag == "!!float" {
		at.refuse("%s is not a number that JSON can hold; add quotes if it is text", quote(n.text))
	}
	return append(out, JSON(n.text)...)
}

// JSON spells a value that always encodes, leaving <, > and & as they are.
func JSON(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

var (
	durationPattern = regexp.MustCompile(`^(?:(\d{1,4})d)?((?:\d+(?:\.\d+)?(?:ms|s|m|h))*)$`)
	sizePattern     = regexp.MustCompile(`^\d+(?:\.\d+)? ?(?:[kKMGT]i?B?|B)$`)
)

func decodeDuration(at place) Duration {
	if parts := durationPattern.FindStringSubmatch(at.node.text); parts != nil {
		days, _ := strconv.Atoi(parts[1])
		span, err := time.ParseDuration(strconv.Itoa(days*24) + "h" + parts[2])
		if err == nil && span > 0 {
			return Duration(span)
		}
	}
	at.refuse("expected a duration above zero, such as 90s, 20m or 30d, not %s", at.node.describe())
	return 0
}

func decodeSize(at place) Size {
	size, err := humanize.ParseBytes(at.node.text)
	if !sizePattern.MatchString(at.node.text) || err != nil || size > math.MaxInt64 {
		at.refuse("expected a size such as 512MiB or 4GB, not %s", at.node.describe())
		return 0
	}
	return Size(size)
}
