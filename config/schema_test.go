package config

import (
	"bytes"
	"encoding"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

var update = flag.Bool("update", false, "rewrite docs/schemas from the types")

// schema is the part of JSON Schema that describes what Decode reads.
type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Const       int                `json:"const,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Minimum     *float64           `json:"minimum,omitempty"`
	Maximum     *float64           `json:"maximum,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Patterns    map[string]*schema `json:"patternProperties,omitempty"`
	Additional  any                `json:"additionalProperties,omitempty"`
	Definitions definitions        `json:"definitions,omitempty"`
}

type definitions map[string]*schema

func ofType(types ...string) *schema { return &schema{Type: types} }

func (d definitions) value(t reflect.Type, f field) *schema {
	switch reflect.New(t).Interface().(type) {
	case *json.RawMessage:
		return &schema{}
	case *json.Number:
		return ofType("number")
	case *Duration:
		return &schema{Type: []string{"string"}, Pattern: durationPattern.String()}
	case *Size:
		return &schema{Type: []string{"string"}, Pattern: sizePattern.String()}
	case encoding.TextUnmarshaler:
		return d.value(reflect.TypeFor[string](), f)
	}
	number := ofType("integer")
	switch t.Kind() {
	case reflect.Pointer:
		return d.value(t.Elem(), f)
	case reflect.Struct:
		if d[t.Name()] == nil {
			d[t.Name()] = &schema{} // so that a type may hold itself
			d[t.Name()] = d.object(t)
		}
		return &schema{Ref: "#/definitions/" + t.Name()}
	case reflect.Map:
		return &schema{Type: []string{"object"}, Additional: d.value(t.Elem(), f)}
	case reflect.Slice:
		item := d.value(t.Elem(), f)
		return &schema{AnyOf: []*schema{{Type: []string{"array"}, Items: item}, item}}
	case reflect.String:
		if f.enum() != nil {
			return &schema{Enum: f.enum()}
		}
		return ofType("string", "number", "boolean")
	case reflect.Bool:
		return ofType("boolean")
	case reflect.Float32, reflect.Float64:
		number = ofType("number")
	}
	if least, most, ok := f.bounds(); ok {
		number.Minimum, number.Maximum = &least, &most
	}
	return number
}

func (d definitions) object(t reflect.Type) *schema {
	object := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, Additional: false}
	result := object
	for _, f := range fieldsOf(t) {
		object.Properties[f.key] = d.value(f.Type, f)
		if f.required {
			object.Required = append(object.Required, f.key)
		}
		if f.short {
			result = &schema{AnyOf: []*schema{object.Properties[f.key], object}}
		}
	}
	return result
}

func generateSchema(title string, t reflect.Type) []byte {
	defined := definitions{}
	root := defined.object(t)
	root.Dialect, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", title, defined
	root.Properties["version"], root.Patterns = &schema{Const: 1}, map[string]*schema{"^x-": {}}
	text, _ := json.MarshalIndent(root, "", " ")
	return append(text, '\n')
}

var formats = []struct {
	name string
	typ  reflect.Type
}{
	{"env", reflect.TypeFor[Env]()},
	{"claim", reflect.TypeFor[Claim]()},
	{"policy", reflect.TypeFor[Policy]()},
	{"server", reflect.TypeFor[Server]()},
}

func TestPublishedSchemasAreCurrent(t *testing.T) {
	for _, format := range formats {
		path, want := "../docs/schemas/"+format.name+".json", generateSchema("Certus "+format.name+" file", format.typ)
		if *update {
			if err := os.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date; run go test ./config -update", path)
		}
	}
}

// mutate calls try with the document changed at one value at a time.
func mutate(value any, set func(any), try func()) {
	for _, other := range []any{true, json.Number("70000"), "text", []any{"a", "b"}, map[string]any{"no_such_key": "x"}} {
		set(other)
		try()
	}
	set(value)
	switch value := value.(type) {
	case map[string]any:
		for _, key := range sortedKeys(value) {
			child := value[key]
			delete(value, key)
			try()
			mutate(child, func(v any) { value[key] = v }, try)
		}
	case []any:
		for i, child := range value {
			mutate(child, func(v any) { value[i] = v }, try)
		}
	}
}

// An editor must never mark a file that Certus accepts, and must mark one with
// an unknown or missing key or a value of the wrong type.
func TestSchemasAgreeWithTheParser(t *testing.T) {
	structural := []string{"unknown key", "unknown value", "is required", "expected a mapping", "expected text", "expected a number", "must be from"}
	for _, format := range formats {
		generated, _ := jsonschema.UnmarshalJSON(bytes.NewReader(generateSchema("", format.typ)))
		compiler := jsonschema.NewCompiler()
		if err := compiler.AddResource("s.json", generated); err != nil {
			t.Fatal(err)
		}
		compiled, doc := compiler.MustCompile("s.json"), &document{}
		root := place{doc: doc, node: doc.read(sample(t, format.name+".yaml"))}
		value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(appendJSON(nil, root)))
		try := func() {
			text, _ := json.Marshal(value)
			parser, editor := Decode("f", text, reflect.New(format.typ).Interface()), compiled.Validate(value)
			misshapen := parser != nil && slices.ContainsFunc(structural, func(s string) bool {
				return bytes.Contains([]byte(parser.Error()), []byte(s))
			})
			if parser == nil && editor != nil || misshapen && editor == nil {
				t.Errorf("%s\nparser: %v\nschema: %v", text, parser, editor)
			}
		}
		try()
		mutate(value, func(v any) { value = v }, try)
	}
}
