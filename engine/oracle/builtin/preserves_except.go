package builtin

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/oracle/observe"
)

// exceptions is a compiled config.Except.
type exceptions struct {
	fields []config.Path
	text   []*regexp.Regexp
}

func compileExceptions(declared *config.Except) (e exceptions, err error) {
	if declared == nil {
		return e, nil
	}
	for _, text := range declared.Fields {
		field, err := config.ParsePath(text)
		if err != nil {
			return e, err
		}
		e.fields = append(e.fields, field)
	}
	for _, text := range declared.Text {
		pattern, err := regexp.Compile(text)
		if err != nil {
			return e, err
		}
		e.text = append(e.text, pattern)
	}
	return e, nil
}

// leaveOut masks the exceptions in the value at a path. A masked field must still be there.
func (e exceptions) leaveOut(path string, v observe.Value) observe.Value {
	at, err := config.ParsePath(path)
	if err != nil || v.State != observe.Found {
		return v
	}
	inner, data := asJSON(at, v.Data)
	for _, field := range e.fields {
		if n := len(inner.Parts); field.Step == inner.Step && len(field.Parts) > n && slices.Equal(field.Parts[:n], inner.Parts) {
			isHeader := n > 0 && inner.Parts[n-1].Key == "headers"
			if parts := field.Parts[n:]; isHeader {
				data = maskField(data, []config.Part{{Key: strings.ToLower(parts[0].Key)}})
			} else {
				data = maskField(data, parts)
			}
			v.Data = data
		}
	}
	if len(e.text) > 0 {
		v.Data = e.maskText(v.Data)
	}
	return v
}

// asJSON gives a body or output that is JSON as data, with the path that reads it so.
func asJSON(at config.Path, data any) (config.Path, any) {
	inner, isBody := at.AsJSON()
	if !isBody {
		return at, data
	}
	if text, isText := data.(string); isText {
		if decoded, err := observe.Decode(text); err == nil {
			return inner, decoded
		}
		return at, data
	}
	return inner, data
}

func maskField(data any, parts []config.Part) any {
	if len(parts) == 0 {
		return observe.Masked
	}
	switch data := data.(type) {
	case map[string]any:
		if inner, ok := data[parts[0].Key]; ok && !parts[0].IsIndex {
			data = maps.Clone(data)
			data[parts[0].Key] = maskField(inner, parts[1:])
		}
		return data
	case []any:
		data = slices.Clone(data)
		for i, item := range data {
			if !parts[0].IsIndex {
				data[i] = maskField(item, parts)
			} else if parts[0].Index == i {
				data[i] = maskField(item, parts[1:])
			}
		}
		return data
	default:
		return data
	}
}

func (e exceptions) maskText(data any) any {
	switch data := data.(type) {
	case string:
		// A pattern could take off the mark of a part that is hidden, and make unknowns equal.
		if observe.Hidden(data) {
			return data
		}
		for _, pattern := range e.text {
			data = pattern.ReplaceAllLiteralString(data, observe.Masked)
		}
		return data
	case map[string]any:
		data = maps.Clone(data)
		for key, inner := range data {
			data[key] = e.maskText(inner)
		}
		return data
	case []any:
		data = slices.Clone(data)
		for i, item := range data {
			data[i] = e.maskText(item)
		}
		return data
	default:
		return data
	}
}
