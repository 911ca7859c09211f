package replay

import (
	"encoding/json"
	"strconv"
)

// encode is for values that were decoded from a ledger, which always encode.
func encode(v any) []byte {
	data, _ := json.Marshal(v)
	return data
}

// appendItem gives the bytes that encode would, without the reflection that
// would be a third of a projection's time.
func appendItem(b []byte, it *Item) []byte {
	b = appendInt(b, `{"at":`, it.At)
	b = appendInt(b, `,"until":`, it.Until)
	if it.Took != 0 {
		b = appendInt(b, `,"took":`, it.Took)
	}
	b = appendString(b, `,"clock":`, it.Clock)
	b = appendList(b, `,"preimage":`, it.Preimage, func(b []byte, seq int64) []byte { return appendInt(b, "", seq) })
	if it.Trial != 0 {
		b = appendInt(b, `,"trial":`, int64(it.Trial))
	}
	if it.Step != "" {
		b = appendString(b, `,"step":`, it.Step)
	}
	b = appendString(b, `,"kind":`, it.Kind)
	b = appendString(b, `,"label":`, it.Label)
	if it.State != "" {
		b = appendString(b, `,"state":`, it.State)
	}
	if it.Text != "" {
		b = appendString(b, `,"text":`, it.Text)
	}
	b = appendList(b, `,"fields":`, it.Fields, appendField)
	b = appendList(b, `,"objects":`, it.Objects, appendObject)
	b = appendList(b, `,"chunks":`, it.Chunks, appendEncoded)
	b = appendList(b, `,"evidence":`, it.Evidence, appendEncoded)
	return append(b, '}')
}

func appendField(b []byte, f Field) []byte {
	b = appendString(b, `{"name":`, f.Name)
	return append(appendString(b, `,"value":`, f.Value), '}')
}

func appendObject(b []byte, o Object) []byte {
	b = appendString(b, `{"name":`, o.Name)
	b = appendString(b, `,"media_type":`, o.MediaType)
	b = appendString(b, `,"sha256":`, o.SHA256)
	b = appendInt(b, `,"size":`, o.Size)
	if o.Truncated {
		b = append(b, `,"truncated":true`...)
	}
	return append(b, '}')
}

func appendEncoded[T any](b []byte, v T) []byte { return append(b, encode(v)...) }

// appendList leaves an empty list out.
func appendList[T any](b []byte, key string, list []T, appendOne func([]byte, T) []byte) []byte {
	if len(list) == 0 {
		return b
	}
	b = append(append(b, key...), '[')
	for _, v := range list {
		b = append(appendOne(b, v), ',')
	}
	b[len(b)-1] = ']'
	return b
}

func appendInt(b []byte, key string, n int64) []byte {
	return strconv.AppendInt(append(b, key...), n, 10)
}

// appendString leaves all but the commonest escapes to encode.
func appendString(b []byte, key, s string) []byte {
	b = append(b, key...)
	start, done := len(b), 0
	b = append(b, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case plain[c]:
		case c == '"' || c == '\\':
			b, done = append(append(b, s[done:i]...), '\\', c), i+1
		case c == '\n':
			b, done = append(append(b, s[done:i]...), '\\', 'n'), i+1
		default:
			return appendEncoded(b[:start], s)
		}
	}
	return append(append(b, s[done:]...), '"')
}

// plain marks the bytes that encode writes as they are.
var plain = func() (table [256]bool) {
	for c := range rune(0x80) {
		table[c] = len(encode(string(c))) == len(`"c"`)
	}
	return table
}()
