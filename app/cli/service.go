package cli

// ServiceCommands run and operate the server.
type ServiceCommands struct {
	Status     statusCommand     `cmd:"" help:"Show the server's queue and its latest incidents."`
	Backup     backupCommand     `cmd:"" help:"Write the server's database, keys and runs to one archive."`
	Restore    restoreCommand    `cmd:"" help:"Fill an empty database and data folder from a backup."`
	Completion completionCommand `cmd:"" help:"Print a script that completes certus's commands in a shell."`
}
