package synth

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/oracle/builtin"
	"certus/engine/oracle/observe"
	"certus/engine/record"
)

// Solve composes primitives into the smallest graph that takes a measurement.
func Solve(m config.Measure, plan []config.Step) (builtin.Graph, error) {
	of, err := reach(m.Of, plan)
	if err != nil {
		return builtin.Graph{}, err
	}
	var to map[builtin.Type]builtin.Chain
	if m.To != nil {
		if to, err = reach(*m.To, plan); err != nil {
			return builtin.Graph{}, err
		}
	}
	var best *builtin.Graph
	var names []string
	var why error
	for _, test := range builtin.Tests() {
		if names = append(names, test.Name); test.Name != m.That {
			continue
		}
		g, err := join(test, m, of, to)
		if err != nil && why == nil {
			why = err
		}
		if err == nil && (best == nil || size(g) < size(*best)) {
			best = &g
		}
	}
	switch {
	case best != nil:
		best.Tentative = strings.HasPrefix(m.Of.Observe, record.ExperimentPrefix)
		return *best, nil
	case why != nil:
		return builtin.Graph{}, why
	}
	return builtin.Graph{}, fmt.Errorf("no primitive measures %q; the catalogue has %s", m.That, strings.Join(slices.Compact(names), ", "))
}

func size(g builtin.Graph) int {
	if g.To == nil {
		return len(g.Of.Through)
	}
	return len(g.Of.Through) + len(g.To.Through)
}

// join ends two sets of chains in one test.
func join(test builtin.Test, m config.Measure, of, to map[builtin.Type]builtin.Chain) (builtin.Graph, error) {
	g := builtin.Graph{Test: builtin.Node{Primitive: test.Name}}
	for _, given := range []request{{"tolerance", json.RawMessage(m.Tolerance)}, {"schema", m.Schema}} {
		switch set := len(given.argument) > 0; {
		case set && given.key == test.Key:
			g.Test.Argument = given.argument
		case set:
			return g, fmt.Errorf("%s of %s takes no %s", test.Name, test.Of, given.key)
		case given.key == test.Key && !test.Optional:
			return g, &builtin.GapError{Gap: record.GapComparand, Why: test.Name + " needs a " + given.key}
		}
	}
	if test.Key == "schema" {
		if _, err := builtin.CompileSchema(m.Schema); err != nil {
			return g, err
		}
	}
	left, okLeft := of[test.Of]
	right, okRight := to[test.To]
	switch {
	case test.To == "" && m.To != nil:
		return g, errors.New(test.Name + " compares with nothing, so it takes no `to`")
	case test.To != "" && m.To == nil:
		return g, &builtin.GapError{Gap: record.GapComparand, Why: test.Name + " needs something to compare with, under `to`"}
	case !okLeft:
		return g, &builtin.GapError{Gap: record.GapShape, Why: fmt.Sprintf("%s cannot be read as %s", m.Of.Observe, test.Of)}
	case test.To != "" && !okRight:
		return g, &builtin.GapError{Gap: record.GapShape, Why: fmt.Sprintf("%s%s cannot be read as %s", m.To.Observe, m.To.Value, test.To)}
	case okRight && m.To.Observe == m.Of.Observe && slices.EqualFunc(requests(m.Of), requests(*m.To), request.equal):
		return g, &builtin.GapError{Gap: record.GapComparand, Why: m.Of.Observe + " is compared with itself"}
	case okRight:
		g.To = &right
	}
	g.Of = left
	return g, nil
}

// request is one key of an operand, which some primitive has to serve.
type request struct {
	key      string
	argument json.RawMessage
}

func (r request) equal(other request) bool {
	return r.key == other.key && string(r.argument) == string(other.argument)
}

func requests(o config.Operand) []request {
	all := []request{
		{"pattern", observe.JSON(o.Pattern)}, {"where", o.Where}, {"select", observe.JSON(o.Select)},
		{"region", observe.JSON(o.Region)}, {"take", observe.JSON(o.Take)},
	}
	return slices.DeleteFunc(all, func(r request) bool { return slices.Contains([]string{"", `""`, "null"}, string(r.argument)) })
}

// reach searches breadth first for the shortest chain to each type that serves
// all of an operand's keys, in order.
func reach(o config.Operand, plan []config.Step) (map[builtin.Type]builtin.Chain, error) {
	start, err := typeOf(o, plan)
	if err != nil {
		return nil, err
	}
	if _, err := builtin.ParseSelect(o.Select); err != nil {
		return nil, err
	}
	type state struct {
		gives  builtin.Type
		served int
	}
	wanted, reached := requests(o), map[builtin.Type]builtin.Chain{}
	chains := map[state]builtin.Chain{{start, 0}: {Observe: o.Observe, Value: o.Value, Gives: start}}
	for queue := []state{{start, 0}}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		if at.served == len(wanted) {
			reached[at.gives] = chains[at]
		}
		for _, p := range builtin.Primitives() {
			next, node := state{p.Out, at.served}, builtin.Node{Primitive: p.Name}
			switch {
			case p.In != at.gives:
				continue
			// JSON holds text, never the bytes of an image.
			case p.Out == builtin.Image && p.In == builtin.Text && (o.Observe == "" || len(chains[at].Through) > 0):
				continue
			case p.Key == "":
			case at.served == len(wanted) || p.Key != wanted[at.served].key || p.Key == "take" && p.Name != o.Take:
				continue
			case p.Key == "take":
				next.served++
			default:
				next.served, node.Argument = at.served+1, wanted[at.served].argument
			}
			if _, seen := chains[next]; !seen {
				chain := chains[at]
				chain.Through, chain.Gives = append(slices.Clone(chain.Through), node), p.Out
				chains[next], queue = chain, append(queue, next)
			}
		}
	}
	return reached, nil
}

func typeOf(o config.Operand, plan []config.Step) (builtin.Type, error) {
	if o.Observe == "" {
		switch literal, _ := observe.Decode(string(o.Value)); literal.(type) {
		case json.Number:
			return builtin.Number, nil
		case []any:
			return builtin.Items, nil
		}
		return builtin.Data, nil
	}
	path, err := config.ParsePath(o.Observe)
	if err != nil {
		return "", err
	}
	kind, err := observe.KindOf(plan, path)
	return map[observe.Kind]builtin.Type{
		observe.String: builtin.Text, observe.Integer: builtin.Number, observe.List: builtin.Items,
		observe.Object: builtin.Data, observe.Any: builtin.Data,
	}[kind], err
}
