package admit

import (
	"fmt"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/oracle/builtin"
	"certus/engine/oracle/observe"
	"certus/engine/record"
)

// Grounded refuses a model's oracle that reads a value which no twin has. The
// model was shown what there is, and a name that it made up must not fail a change.
func Grounded(o record.Oracle, plan []config.Step, trials []builtin.Twins) error {
	if o.Model == "" {
		return nil
	}
	known := map[string]bool{}
	for _, input := range o.Inputs {
		recorded := false
		for _, t := range trials {
			base, head := t.Base.At(input), t.Head.At(input)
			if strings.HasPrefix(input, record.ExperimentPrefix) && (head.StepFailed || head.State == observe.Broken) {
				return fmt.Errorf("the model's oracle reads %s, from a step that the model chose and that failed on HEAD; put the step that you mean in the plan", input)
			}
			recorded = recorded || base.State == observe.Found || head.State != observe.Lacking
			noteKeys([]any{base.Data, head.Data}, known)
		}
		if !recorded {
			return invented(input)
		}
	}
	if o.Language != record.LanguageCEL {
		return nil
	}
	x, err := builtin.Compile(o.Source, plan)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(x.Keys(), func(key string) bool { return !known[key] }); i >= 0 {
		return invented("the field " + x.Keys()[i])
	}
	return nil
}

func invented(what string) error {
	return fmt.Errorf("the model's oracle reads %s, which neither twin has; if it should be there, say so with expect", what)
}

func noteKeys(data any, into map[string]bool) {
	switch data := data.(type) {
	case []any:
		for _, item := range data {
			noteKeys(item, into)
		}
	case map[string]any:
		for key, item := range data {
			into[key] = true
			noteKeys(item, into)
		}
	}
}
