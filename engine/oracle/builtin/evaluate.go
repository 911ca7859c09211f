package builtin

import (
	"context"
	"encoding/json"
	"math/big"
	"strconv"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"certus/engine/oracle/observe"
)

// maxJoined bounds the bytes and items that + may produce in one reading.
const maxJoined = 32 << 20

// evaluation is what one run of an expression has touched.
type evaluation struct {
	// doubt says why the result, whatever it is, cannot be trusted.
	doubt  string
	joined int64
}

// NativeToValue converts evidence as CEL reaches it, so a hidden part spoils
// only an expression that looks at it.
func (ev *evaluation) NativeToValue(data any) ref.Val {
	switch data := data.(type) {
	case json.Number:
		value, ok := number(data)
		if ok {
			if v, exact := celNumber(value, !strings.ContainsAny(string(data), ".eE")); exact {
				return v
			}
		}
		ev.doubt = "a number has more digits than an expression can hold; compare it with expect"
		return types.Double(0)
	case []any:
		return types.NewDynamicList(ev, data)
	case map[string]any:
		if hiddenKeys(data) {
			ev.doubt = hiddenReason("the expression")
		}
		return types.NewStringInterfaceMap(ev, data)
	}
	if hiddenText(data) {
		ev.doubt = hiddenReason("the expression")
	}
	return types.DefaultTypeAdapter.NativeToValue(data)
}

// celNumber gives a number as an int, or as the double that is spelt like it.
func celNumber(value *big.Rat, integer bool) (v ref.Val, exact bool) {
	if value.IsInt() && value.Num().IsInt64() && (integer || value.Num().BitLen() > 53) {
		return types.Int(value.Num().Int64()), true
	}
	f, _ := value.Float64()
	spelling, ok := rational(types.Double(f))
	return types.Double(f), ok && spelling.Cmp(value) == 0
}

func rational(v ref.Val) (*big.Rat, bool) {
	switch v := v.(type) {
	case types.Int:
		return new(big.Rat).SetInt64(int64(v)), true
	case types.Double:
		return number(strconv.FormatFloat(float64(v), 'g', -1, 64))
	default:
		return nil, false
	}
}

func exactName(operator string) (string, bool) {
	switch operator {
	case operators.Add, operators.Subtract, operators.Multiply, operators.Divide:
		return "exact" + operator, true
	default:
		return "", false
	}
}

// arithmetic declares + - * / over decimals. JSON does not tell 180 from 180.0,
// and nobody who writes 19.99 * 3 means 59.96999999999999.
func (ev *evaluation) arithmetic() []cel.EnvOption {
	var options []cel.EnvOption
	for _, operator := range []string{operators.Add, operators.Subtract, operators.Multiply, operators.Divide} {
		name, _ := exactName(operator)
		options = append(options, cel.Function(name, cel.Overload(name, []*cel.Type{cel.DynType, cel.DynType}, cel.DynType,
			cel.BinaryBinding(func(a, b ref.Val) ref.Val { return ev.calculate(operator, a, b) }))))
	}
	return options
}

func (ev *evaluation) calculate(operator string, a, b ref.Val) ref.Val {
	x, okA := rational(a)
	y, okB := rational(b)
	if !okA || !okB {
		return ev.combine(operator, a, b)
	}
	integer := a.Type() == types.IntType && b.Type() == types.IntType
	switch {
	case operator == operators.Add:
		x.Add(x, y)
	case operator == operators.Subtract:
		x.Sub(x, y)
	case operator == operators.Multiply:
		x.Mul(x, y)
	case y.Sign() == 0:
		return types.NewErr("division by zero")
	case integer:
		x.SetInt(new(big.Int).Quo(x.Num(), y.Num()))
	default:
		x.Quo(x, y)
	}
	v, exact := celNumber(x, integer)
	if integer && !exact {
		return types.NewErr("integer overflow")
	}
	return v
}

// combine is CEL's own + and - for text, lists and times.
func (ev *evaluation) combine(operator string, a, b ref.Val) ref.Val {
	if adder, ok := a.(traits.Adder); ok && operator == operators.Add {
		sum := adder.Add(b)
		if sized, ok := sum.(traits.Sizer); ok {
			if ev.joined += int64(sized.Size().(types.Int)); ev.joined > maxJoined {
				return types.NewErr("joined values pass the ceiling of %d", maxJoined)
			}
		}
		return sum
	}
	if subtractor, ok := a.(traits.Subtractor); ok && operator == operators.Subtract {
		return subtractor.Subtract(b)
	}
	return types.NewErr("arithmetic on %s and %s", a.Type().TypeName(), b.Type().TypeName())
}

// constant reports whether the expression has a value when nothing is known.
func (x *Expression) constant() bool {
	variables := map[string]any{}
	for i := range x.terms {
		variables[variable(i)] = types.NewUnknown(int64(i), nil)
	}
	result, _, _ := x.program.Eval(variables)
	_, decided := result.(types.Bool)
	return decided
}

// lackError is CEL's own wording for a key that a value does not have.
const lackError = "no such key"

func (x *Expression) evaluate(ctx context.Context, values []observe.Value) (result truth, why string) {
	x.state = evaluation{}
	variables := map[string]any{}
	for i, v := range values {
		presence := x.terms[i].presence
		switch {
		case v.State == observe.Missing, presence && v.Doubtful:
			variables[variable(i)], why = types.NewUnknown(int64(i), nil), v.Why
		case presence && v.State != observe.Broken:
			variables[variable(i)] = types.Bool(v.State == observe.Found)
		case v.State == observe.Found:
			variables[variable(i)] = func() ref.Val { return x.state.NativeToValue(v.Data) }
		default:
			variables[variable(i)] = types.NewErr("%s: %s", lackError, v.Why)
		}
	}
	value, _, err := x.program.ContextEval(ctx, variables)
	decided, isBool := value.(types.Bool)
	switch {
	case x.state.doubt != "":
		return unsure, x.state.doubt
	case isBool:
		return truthOf(bool(decided)), ""
	case why != "":
		return unsure, why
	case err == nil:
		return unsure, "the expression gave " + value.Type().TypeName() + ", not true or false"
	case strings.HasPrefix(err.Error(), lackError), strings.HasPrefix(err.Error(), "index out of bounds"):
		return no, ""
	default:
		return unsure, "the expression could not be evaluated: " + err.Error()
	}
}

func (s *sheet) assert(ctx context.Context, x *Expression, at func(path string) observe.Value) {
	values := make([]observe.Value, len(x.terms))
	for i, t := range x.terms {
		values[i] = at(t.path.String())
	}
	result, why := x.evaluate(ctx, values)
	if result == unsure {
		s.gap(clip(why))
		return
	}
	for _, path := range x.Inputs() {
		if v := at(path); v.State != observe.Missing {
			s.note(path, v, strings.TrimSpace(x.source), result)
		}
	}
}

func (s *sheet) assertOver(ctx context.Context, x *Expression, e observe.Twin) {
	s.assert(ctx, x, func(path string) observe.Value { return s.look(e, path) })
}
