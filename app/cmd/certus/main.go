// Command certus proves pull requests in twin virtual machines.
package main

import (
	"os"

	"certus/app/cli"
)

func main() {
	exitOneOnCrash()
	os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr))
}
