package cli

import (
	"fmt"
	"os"

	"certus/engine/ledger"
)

type keyCommands struct {
	Show   keyShowCommand   `cmd:"" help:"Print the signing key's public half."`
	Rotate keyRotateCommand `cmd:"" help:"Replace the signing key. Runs signed with the old one stay trusted."`
	Trust  keyTrustCommand  `cmd:"" help:"Trust runs signed by another machine's key."`
}

type keyShowCommand struct{}

func (keyShowCommand) Run(term terminal, folder *ledger.Folder) error {
	key, err := folder.Keys.Current()
	if err != nil {
		return err
	}
	_, err = term.out.Write(key.PEM())
	return err
}

type keyRotateCommand struct{}

func (keyRotateCommand) Run(term terminal, folder *ledger.Folder) error {
	key, err := folder.Keys.Rotate()
	if err != nil {
		return err
	}
	fmt.Fprintf(term.out, "New verdicts are signed with the key %s. `certus key show` prints it.\n", key.ID())
	return nil
}

type keyTrustCommand struct {
	File string `arg:"" type:"existingfile" help:"A public key, as printed by 'certus key show'."`
}

func (c *keyTrustCommand) Run(term terminal, folder *ledger.Folder) error {
	key, err := readKeyFile(c.File)
	if err != nil {
		return err
	}
	if err := folder.Keys.Trust(key); err != nil {
		return err
	}
	fmt.Fprintf(term.out, "The key %s is trusted.\n", key.ID())
	return nil
}

func readKeyFile(path string) (ledger.PublicKey, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	key, err := ledger.ParsePublicKey(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}
