package cli

// SetupCommands write and check a repository's files.
type SetupCommands struct{}
