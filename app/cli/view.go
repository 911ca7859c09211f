package cli

// ViewCommands replay stored runs.
type ViewCommands struct{}
