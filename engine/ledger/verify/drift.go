package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"certus/engine/record"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
)

// Drift compares two runs of the same change: their verdicts before any ruling,
// what their twins were given, and what their oracles read. A measurement that
// already varies between the repeats of either run is noise, and is left out.
func Drift(was, now *record.Run) []Difference {
	found := compare(decisions(verdict.Judge(was, nil)), decisions(verdict.Judge(now, nil)))
	// A run that did not boot has nothing more to compare.
	if len(was.Trials) == 0 || len(now.Trials) == 0 {
		return found
	}
	found = append(found, compare(environment(was), environment(now))...)
	wasOutcomes, wasValues := readings(was)
	nowOutcomes, nowValues := readings(now)
	found = append(found, compare(wasOutcomes, nowOutcomes)...)
	return append(found, slices.DeleteFunc(compare(wasValues, nowValues), func(d Difference) bool {
		return wasValues.values[d.Subject] == "" || nowValues.values[d.Subject] == ""
	})...)
}

func environment(run *record.Run) facts {
	var f facts
	f.add("the change's digest", run.Change.Digest)
	f.add("env.yaml", run.Header.Env.SHA256)
	p := run.Trials[0].Head.Provisioning
	if p == nil {
		return f
	}
	f.add("the manifest", p.Manifest)
	f.add("the guest kernel", p.Kernel)
	f.add("the datastores", strings.Join(p.Datastores, ", "))
	for _, tier := range p.Tiers {
		f.add("the "+tier.Name+" tier", tier.Digest)
	}
	for _, v := range p.Variables {
		f.add("the source of "+v.Name, v.Source)
	}
	return f
}

// readings returns each side's outcomes, and the measurements on which at least
// two repeats, and all of them, agree.
func readings(run *record.Run) (outcomes, values facts) {
	for _, c := range run.Claims {
		trials := run.TrialsOf(c)
		for _, ob := range c.Obligations {
			for _, side := range lifecycle.Sides {
				where := fmt.Sprintf("%s on %s", ob.ID, strings.ToUpper(string(side)))
				var seen []string
				taken := make([]facts, len(trials))
				for i, t := range trials {
					r := t.Side(side).Readings[ob.ID]
					seen = append(seen, string(r.Outcome))
					for _, m := range r.Measurements {
						taken[i].add(m.Name, cmp.Or(string(m.Value), absent))
					}
				}
				slices.Sort(seen)
				outcomes.add(where, strings.Join(slices.Compact(seen), " and "))
				if len(taken) < 2 {
					continue
				}
				for _, name := range taken[0].subjects {
					value := taken[0].values[name]
					if !slices.ContainsFunc(taken, func(f facts) bool { return f.values[name] != value }) {
						values.add(name+" for "+where, value)
					}
				}
			}
		}
	}
	return outcomes, values
}
