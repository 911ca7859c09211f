package cli

// RecordCommands read and check stored runs.
type RecordCommands struct{}
