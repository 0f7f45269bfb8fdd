//go:build !linux

package worker

import "github.com/bowline/bowline/internal/config"

// Memory is measured only on Linux, where Argo CD runs.

func readContainerMemory() config.Size { return 0 }
func processMemory(int) config.Size    { return 0 }
func commandsMemory(int) config.Size   { return 0 }
func volunteerForOOM()                 {}
