// Bowline-worker renders for the bowline program beside it, which would otherwise start a copy of itself for each
// render. Built with the tag custom_providers, it leaves out vals' cloud SDKs and starts in half the time.
package main

import (
	"fmt"
	"os"

	"github.com/bowline/bowline/internal/engine/worker/entry"
)

func main() {
	entry.Serve(nil)
	fmt.Fprintln(os.Stderr, "bowline-worker is started by bowline. Keep the two in one directory, and run bowline.")
	os.Exit(2)
}
