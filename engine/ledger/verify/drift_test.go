package verify_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"certus/engine/ledger"
	"certus/engine/ledger/verify"
	"certus/engine/record"
)

func TestDrift(t *testing.T) {
	total := func(t *record.Trial, value any) {
		t.Base.Readings["discounted"].Measurements[1].Value = json.RawMessage(fmt.Sprint(value))
	}
	was := must(ledger.Read(unzip(proof))).Run
	for name, c := range map[string]struct {
		edit func(*record.Trial)
		want []verify.Difference
	}{
		"nothing": {edit: func(*record.Trial) {}},
		"noise":   {edit: func(t *record.Trial) { total(t, t.Repeat) }},
		"a steady value": {func(t *record.Trial) { total(t, 210) },
			[]verify.Difference{{Subject: "order.json.total for discounted on BASE", Was: "200", Now: "210"}}},
		"the kernel": {func(t *record.Trial) { t.Head.Provisioning.Kernel = "newer" },
			[]verify.Difference{{Subject: "the guest kernel", Was: was.Trials[0].Head.Provisioning.Kernel, Now: "newer"}}},
		"the outcome": {func(t *record.Trial) { t.Head.Readings["discounted"] = t.Base.Readings["discounted"] }, []verify.Difference{
			{Subject: "the status", Was: "VERIFIED_WITH_DEBT", Now: "FAILED"},
			{Subject: "discounted on HEAD", Was: "satisfied", Now: "refuted"},
		}},
	} {
		now := must(ledger.Read(unzip(proof))).Run
		for _, trial := range now.Trials {
			c.edit(trial)
		}
		got := verify.Drift(was, now)
		if c.want == nil && len(got) > 0 || slices.ContainsFunc(c.want, func(d verify.Difference) bool { return !slices.Contains(got, d) }) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
