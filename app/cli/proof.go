package cli

// ProofCommands prove a change and look after the machine that does it.
type ProofCommands struct{}
