package inputs

import "io/fs"

// deadEnd describes a symbolic link that is broken, or leads out of the tree. Walk offers it as a directory, which
// an ignore rule of either form can match, and fails unless the visitor skips it.
type deadEnd struct{ fs.FileInfo }

func (deadEnd) IsDir() bool { return true }
