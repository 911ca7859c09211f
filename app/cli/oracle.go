package cli

// OracleCommands are the processes in which oracles run.
type OracleCommands struct{}
