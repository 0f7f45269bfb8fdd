// Bowline renders Helmfile, Kustomize and plain YAML with Terraform outputs for Argo CD, and gives
// pull requests their environments.
package main

import "github.com/bowline/bowline/internal/cli"

func main() {
	cli.Main()
}
