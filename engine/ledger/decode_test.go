package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"certus/engine/record"
)

// fill gives every field a value, so that one of a new type is tried as soon as it is added.
func fill(v reflect.Value, depth int) {
	switch field := v.Addr().Interface().(type) {
	case *json.RawMessage:
		*field = json.RawMessage(`{"n":1.10}`)
		return
	case *json.Number:
		*field = "1.10"
		return
	}
	switch kind := v.Kind(); {
	case depth == 0 || !v.CanSet():
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() {
				fill(v.Field(i), depth-1)
			}
		}
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), depth)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), depth)
	case kind == reflect.Map:
		element := reflect.New(v.Type().Elem()).Elem()
		fill(element, depth)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.Zero(v.Type().Key()), element)
	case kind == reflect.String:
		v.SetString("a")
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(1)
	}
}

func TestEveryFieldDecodesAsEncodingJSONWould(t *testing.T) {
	var full, got, want record.Entry
	fill(reflect.ValueOf(&full).Elem(), 12)
	full.Seq = 0
	line, err := json.Marshal(full)
	if err := errors.Join(err, json.Unmarshal(line, &want), decodeEntry(line, 0, &got)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%v, in %s", err, line)
	}
}

// A ledger must mean the same to every version of Certus.
func FuzzEntriesDecodeAsEncodingJSONWould(f *testing.F) {
	for _, rest := range []string{
		`"at":5,"side":"head","output":{"process":"api","text":"é\ud800` + "\xff" + `"}`,
		`"action":{"step":{"id":"a","timeout":5,"http":{"json":{"n": 1.10},"headers":{"a":"b"}}}}`,
		`"reading":{"measurements":[{"name":"a","value":null}],"evidence":[]}`,
		`"AT":1,"at":2,"unknown":[{}],"fork":{"claim":"a"},"fork":{"repeat":1},"close":null`,
		`"claim":{"obligations":[{"expect":[{"gt":1.10,"lt":"2","gte":null}]}]}`, `"claim":{"obligations":[{"expect":[{"gt":"x"}]}]}`,
		`"at":1.5`, `"at":"1"`, `"trial":1} {`,
	} {
		f.Add([]byte(`{"seq":1,` + rest + `}`))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		var got, want record.Entry
		valid := json.Unmarshal(line, &want) == nil && want.Seq == 1 && want.Header == nil
		if err := decodeEntry(line, 1, &got); (err == nil) != valid || valid && !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v and %v, want %+v", got, err, want)
		}
	})
}

func TestALedgerOfManyBatchesIsReadInOrder(t *testing.T) {
	lines := []string{`{"seq":0,"header":{"format":1}}`}
	for seq := 1; seq < 2*batchLines+3; seq++ {
		lines = append(lines, fmt.Sprintf(`{"seq":%d}`, seq))
	}
	lines[1] = `{"seq":1,"fork":{}}`
	read := func() (*Stored, error) {
		return Read(fstest.MapFS{entriesFile: {Data: []byte(strings.Join(lines, "\n") + "\n")}})
	}
	stored, err := read()
	if err != nil || len(stored.Run.Entries) != len(lines) || len(stored.Run.Trials) != 1 {
		t.Fatalf("not read whole: %v", err)
	}
	for i, e := range stored.Run.Entries {
		if e.Seq != int64(i) {
			t.Fatalf("entry %d is at %d", e.Seq, i)
		}
	}

	lines[batchLines+1], lines[2*batchLines-1], lines[2*batchLines+1] = "bad", "bad", "bad"
	if _, err := read(); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("entry %d:", batchLines+1)) {
		t.Errorf("the first bad entry is not named: %v", err)
	}
}
