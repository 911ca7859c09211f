package cli

import "certus/engine/ledger"

// RecordCommands read and check stored runs.
type RecordCommands struct{}

func openLedger() (*ledger.Store, error) {
	dir, err := dataDir()
	if err != nil {
		return nil, err
	}
	return ledger.Open(dir)
}
