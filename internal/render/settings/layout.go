package settings

// HelmfileNames are the places at the top of a directory where a helmfile is looked for.
var HelmfileNames = []string{"helmfile.yaml", "helmfile.yaml.gotmpl", "helmfile.d"}
