//go:build long

package server_test

import "testing"

func TestAServerKilledThirtyTimesLosesNothing(t *testing.T) { killOften(t, 30) }
