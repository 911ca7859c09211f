package plan

import (
	"crypto/sha256"
	"encoding/json"
	"reflect"

	"certus/config"
)

// meanings tells whether two obligations ask the same thing, whatever their IDs
// and lines. An obligation takes in the plan up to the last step that it reads.
type meanings struct {
	plan []config.Step
	// digests[n] stands for the plan's first n steps.
	digests []string
}

func meaningsOf(plan []config.Step) meanings {
	m, digest := meanings{plan, []string{""}}, sha256.New()
	for _, step := range plan {
		digest.Write([]byte(placeless(step)))
		m.digests = append(m.digests, string(digest.Sum(nil)))
	}
	return m
}

func (m meanings) of(ob config.Obligation) string {
	ob.ID = ""
	return m.digests[lastRead(m.plan, ob)+1] + placeless(ob)
}

// placeless spells a value without its line numbers.
func placeless[T any](v T) string {
	// A round trip makes a deep copy, from which they can be cleared.
	var copied T
	_ = json.Unmarshal([]byte(text(v)), &copied)
	clearLines(reflect.ValueOf(&copied))
	return text(copied)
}

func clearLines(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		clearLines(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			clearLines(v.Index(i))
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Name == "Line" {
				value.SetZero()
			}
			clearLines(value)
		}
	}
}
