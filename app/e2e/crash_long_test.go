//go:build long

package e2e_test

import "testing"

func TestAServerKilledTwentyTimesInRealRunsLosesNothing(t *testing.T) { killRuns(t, 10) }
