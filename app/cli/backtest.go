package cli

// HistoryCommands prove commits that were already merged.
type HistoryCommands struct{}
