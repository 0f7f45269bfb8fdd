package templates

import (
	"os"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/render/inputs"
	"github.com/bowline/bowline/internal/render/reads"
)

// noteReads tells the cache of answers what a call depends on. Variables are in its key, all but the revision.
func (x *execution) noteReads(function string, args []any) {
	first := ""
	if len(args) > 0 {
		first, _ = args[0].(string)
	}
	switch function {
	case "isFile", "isDir":
		x.Looked(inputs.Join(x.Dir, first))
	case "env", "requiredEnv":
		NoteExpansion(x.Reads, "${"+first+"}")
	case "expandenv":
		NoteExpansion(x.Reads, first)
	case "exec", "envExec", "getHostByName", "now", "ago", "readDirEntries":
		x.Reads.Unobserved()
	}
}

// NoteExpansion is for text in which $NAME is about to be replaced by a variable.
func NoteExpansion(log *reads.Log, text string) {
	os.Expand(text, func(name string) string {
		if argocd.IsRevision(name) {
			log.Unobserved()
		}
		return ""
	})
}
