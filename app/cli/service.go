package cli

// ServiceCommands run and operate the server.
type ServiceCommands struct{}
