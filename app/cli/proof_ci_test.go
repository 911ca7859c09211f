package cli

import (
	"context"
	"testing"

	"certus/engine"
)

func TestARunInCIIsUnattended(t *testing.T) {
	t.Setenv("CERTUS_DATA", t.TempDir())
	t.Setenv("CERTUS_CACHE", t.TempDir())
	for value, want := range map[string]bool{"true": true, "false": false, "": false} {
		t.Setenv("CI", value)
		var got bool
		err := engineFlags{Quiet: true}.withEngine(t.Context(), terminal{}, engine.Request{Dir: t.TempDir(), Repository: "test"},
			func(_ context.Context, _ *engine.Engine, req engine.Request) error {
				got = req.Unattended
				return nil
			})
		if err != nil || got != want {
			t.Errorf("with CI=%s: %t, %v", value, got, err)
		}
	}
}
