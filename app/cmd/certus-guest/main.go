// Command certus-guest is the first process of every guest, and the host's agent there.
package main

import (
	"fmt"
	"os"

	"certus/sandbox/guest"
)

func main() {
	// When this process ends the kernel panics, and the host sees the guest go.
	fmt.Fprintln(os.Stderr, "certus-guest:", guest.Main())
	os.Exit(1)
}
