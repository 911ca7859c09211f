package config

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Decode reads a YAML file into the struct that v points to, over the values
// it already holds, and returns Problems if anything is wrong.
//
// Keys are the fields' json names. An int field named Line receives the
// value's line. A lone value may stand for a list of one, and an empty value
// is an absent key. Three more tags refine a field:
//
//	config:"required"  the key must be given, and not blank
//	config:"short"     a scalar in place of the whole mapping sets this field
//	config:"-"         files cannot write it
//	enum:"a,b"         the permitted texts
//	range:"1,10"       the least and greatest number
//
// A struct of this package may also have the methods of defaulter and validator.
func Decode(file string, data []byte, v any) error {
	doc := &document{file: file}
	if root := doc.read(data); root != nil {
		at := place{doc: doc, node: root, line: root.line}
		decodeStruct(at, reflect.ValueOf(v).Elem())
	}
	return doc.problems.err()
}

func parse[T any](file string, data []byte, v *T) (*T, error) {
	if err := Decode(file, data, v); err != nil {
		return nil, err
	}
	return v, nil
}

// defaulter fills in a struct that is still zero, before its keys are read.
type defaulter interface{ defaults() }

// validator checks a struct after its keys, and the structs in them, are read.
type validator interface{ validate(at place) }

// field is a struct field that a file may write.
type field struct {
	reflect.StructField
	key             string
	required, short bool
}

func (f field) enum() []string {
	if list := f.Tag.Get("enum"); list != "" {
		return strings.Split(list, ",")
	}
	return nil
}

func (f field) bounds() (least, most float64, ok bool) {
	low, high, ok := strings.Cut(f.Tag.Get("range"), ",")
	least, _ = strconv.ParseFloat(low, 64)
	most, _ = strconv.ParseFloat(high, 64)
	return least, most, ok
}

func isLine(f reflect.StructField) bool { return f.Name == "Line" && f.Type.Kind() == reflect.Int }

func fieldsOf(t reflect.Type) []field {
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		options := strings.Split(f.Tag.Get("config"), ",")
		if f.IsExported() && key != "" && key != "-" && !isLine(f) && !slices.Contains(options, "-") {
			fields = append(fields, field{f, key, slices.Contains(options, "required"), slices.Contains(options, "short")})
		}
	}
	return fields
}

func decodeValue(at place, v reflect.Value, f field) {
	if at.silent() || at.doc.full() {
		return
	}
	switch target := v.Addr().Interface().(type) {
	case *json.RawMessage:
		*target = appendJSON(nil, at)
	case *json.Number:
		*target = decodeNumber(at)
	case *Duration:
		*target = decodeDuration(at)
	case *Size:
		*target = decodeSize(at)
	default:
		decodeKind(at, v, f)
	}
}

func decodeKind(at place, v reflect.Value, f field) {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		decodeValue(at, v.Elem(), f)
	case reflect.Struct:
		decodeStruct(at, v)
	case reflect.Map:
		decodeMap(at, v, f)
	case reflect.Slice:
		decodeList(at, v, f)
	case reflect.String:
		v.SetString(decodeText(at, f))
	case reflect.Bool:
		v.SetBool(decodeBool(at))
	default:
		decodeInteger(at, v, f)
	}
}

func decodeStruct(at place, v reflect.Value) {
	if d, ok := v.Addr().Interface().(defaulter); ok && v.IsZero() {
		d.defaults()
	}
	if f, ok := v.Type().FieldByName("Line"); ok && isLine(f) {
		v.FieldByIndex(f.Index).SetInt(int64(at.line))
	}
	fields := fieldsOf(v.Type())
	if !expandShortForm(at, fields) {
		return
	}
	rejectUnknownKeys(at, fields)
	for _, f := range fields {
		decodeField(at, v.FieldByIndex(f.Index), f)
	}
	if check, ok := v.Addr().Interface().(validator); ok && !at.doc.full() {
		check.validate(at)
	}
}

// expandShortForm turns a scalar into the mapping it is short for, and reports
// whether there is now a mapping to read.
func expandShortForm(at place, fields []field) bool {
	n, short := at.node, slices.IndexFunc(fields, func(f field) bool { return f.short })
	switch {
	case short >= 0 && n.kind == yaml.ScalarNode:
		key, value := fields[short].key, *n
		if value.null() {
			value.tag = "!!str"
		}
		*n = node{kind: yaml.MappingNode, line: n.line, keys: []string{key}, values: map[string]*node{key: &value}}
	case short >= 0 && len(n.keys) == 1 && strings.Contains(n.keys[0], " "):
		at.refuse(`YAML reads this as a mapping; quote text that holds ": "`)
	case n.kind == yaml.MappingNode, n.null():
	case short >= 0:
		at.refuse("expected text or a mapping, not %s", n.describe())
	default:
		at.refuse("expected a mapping, not %s", n.describe())
	}
	return !n.refused
}

func rejectUnknownKeys(at place, fields []field) {
	var keys []string
	for _, f := range fields {
		keys = append(keys, f.key)
	}
	top := at.path == ""
	if top {
		keys = append(keys, "version")
		if version := at.key("version"); version.written() && version.node.text != "1" {
			version.refuse("this Certus reads version 1, not %s", version.node.describe())
		}
	}
	for _, key := range at.node.keys {
		if slices.Contains(keys, key) || top && isExtension(key) || at.doc.full() {
			continue
		}
		where := at
		where.line = at.key(key).line
		where.errorf("%s", unknown("key", key, keys))
		if meant, likely := nearest(key, keys); likely && at.node.values[meant] == nil {
			at.node.meant = append(at.node.meant, meant)
		}
	}
}

func decodeField(parent place, v reflect.Value, f field) {
	at := parent.key(f.key)
	_, isJSON := v.Interface().(json.RawMessage)
	switch {
	case at.written(), isJSON && at.node != nil:
		decodeValue(at, v, f)
		n := at.node
		blank := n.kind == yaml.ScalarNode && strings.TrimSpace(n.text) == "" || n.kind == yaml.SequenceNode && len(n.items) == 0
		if f.required && blank && !isJSON {
			at.refuse("must not be empty")
		}
	case f.required && !at.silent():
		parent.errorf("the key %q is required", f.key)
		parent.node.meant = append(parent.node.meant, f.key)
	case v.Kind() == reflect.Struct && v.IsZero():
		if d, ok := v.Addr().Interface().(defaulter); ok {
			d.defaults()
		}
	}
}

func decodeMap(at place, v reflect.Value, f field) {
	if at.node.kind != yaml.MappingNode {
		at.refuse("expected a mapping of names to values, not %s", at.node.describe())
		return
	}
	v.Set(reflect.MakeMapWithSize(v.Type(), len(at.node.keys)))
	for _, key := range at.node.keys {
		value := reflect.New(v.Type().Elem()).Elem()
		decodeValue(at.key(key), value, f)
		v.SetMapIndex(reflect.ValueOf(key).Convert(v.Type().Key()), value)
	}
}

func decodeList(at place, v reflect.Value, f field) {
	count := 1
	if at.node.kind == yaml.SequenceNode {
		count = len(at.node.items)
	}
	v.Set(reflect.MakeSlice(v.Type(), count, count))
	for i := range count {
		if item := at.index(i); item.node.null() && item.node.text == "" {
			item.refuse("the item is empty")
		} else {
			decodeValue(item, v.Index(i), f)
		}
	}
}
