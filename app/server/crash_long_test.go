//go:build long

package server_test

import "testing"

func TestAServerKilledTwoDozenTimesLosesNothing(t *testing.T) { killOften(t, 24) }
