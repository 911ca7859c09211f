package verdict

import "certus/engine/record"

// Effect is what one check does to a merge. The platforms, the pages and the command line all take it from here.
type Effect int

// The effects.
const (
	Holds Effect = iota
	Passes
	// Waived lets the merge go ahead without proof.
	Waived
	// Abstains neither passes nor holds.
	Abstains
)

// GateEffect is the effect of the check named certus.
func GateEffect(v record.Verdict) Effect {
	switch {
	case v.Gate.Waived:
		return Waived
	case Verified(v) && v.Gate.Pass:
		return Passes
	case v.Status == record.Blocked:
		return Abstains
	default:
		return Holds
	}
}

// BootEffect is the effect of certus/boot, where the policy asks for that check.
func BootEffect(v record.Verdict) Effect {
	switch {
	case v.BrokeBoot != "" && v.Gate.Waived:
		return Waived
	case v.BrokeBoot != "":
		return Holds
	case v.Status == record.Blocked:
		return Abstains
	default:
		return Passes
	}
}

// Verified reports whether the change is proved, with or without debt.
func Verified(v record.Verdict) bool {
	return v.Status == record.Verified || v.Status == record.VerifiedWithDebt
}

// GateReasons gives, in plain words, those of the gate's reasons that the headline has not said.
func GateReasons(v record.Verdict) (plain []string) {
	for i, reason := range v.Gate.Reasons {
		if i > 0 || Verified(v) {
			plain = append(plain, Plainly(reason))
		}
	}
	return plain
}

// Topic names the manual's entry for a verdict. It is empty for an INCONCLUSIVE
// one that was stored before verdicts named their cause.
func Topic(v record.Verdict) string {
	switch {
	case v.Gate.Waived:
		return "waived"
	case v.HeldFor != "":
		return string(v.HeldFor)
	case v.Status == record.Blocked:
		return "blocked"
	case v.Status == record.Failed:
		return string(heldByFailure)
	case !Verified(v):
		return ""
	case !v.Gate.Pass:
		return string(heldByPolicy)
	case v.Status == record.VerifiedWithDebt:
		return "debt"
	case v.Unclaimed != nil:
		return "claims_nothing"
	default:
		return "verified"
	}
}
