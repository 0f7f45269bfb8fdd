package helm

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/bowline/bowline/internal/host"
)

// Flags are the flags of one `helm template`.
type Flags struct {
	Options
	ValueFiles, Set, SetString, SetFile, SetJSON, SetLiteral []string

	// Origins names the real file behind each of Helmfile's temporary ones, by its content.
	Origins map[string]string

	Version string
	Devel   bool
	Access  host.Access
}

// These are accepted by `helm template`, and change nothing that it prints.
const (
	idleSwitches = "atomic cleanup-on-fail create-namespace debug dependency-update disable-openapi-validation force " +
		"force-conflicts force-replace hide-notes render-subchart-notes replace rollback-on-failure skip-crds " +
		"take-ownership wait wait-for-jobs"
	idleOptions = "burst-limit description kube-context kubeconfig labels qps timeout"
)

// ParseFlags reads the flags that Helmfile would pass to Helm. Paths in them are relative to dir.
// A flag that is not implemented is an error, never dropped.
func ParseFlags(args []string, dir string) (*Flags, error) {
	f := &Flags{Options: Options{Dir: dir}}
	set := pflag.NewFlagSet("helm template", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.StringVarP(&f.Namespace, "namespace", "n", "", "")
	set.StringVar(&f.KubeVersion, "kube-version", "", "")
	set.StringSliceVarP(&f.APIVersions, "api-versions", "a", nil, "")
	set.StringArrayVarP(&f.ShowOnly, "show-only", "s", nil, "")
	set.StringSliceVarP(&f.ValueFiles, "values", "f", nil, "")
	set.StringVar(&f.Version, "version", "", "")
	set.StringVar(&f.Access.Username, "username", "", "")
	set.StringVar(&f.Access.Password, "password", "", "")
	for name, list := range map[string]*[]string{
		"set": &f.Set, "set-string": &f.SetString, "set-file": &f.SetFile, "set-json": &f.SetJSON,
		"set-literal": &f.SetLiteral,
	} {
		set.StringArrayVar(list, name, nil, "")
	}
	for name, on := range map[string]*bool{
		"include-crds": &f.IncludeCRDs, "skip-tests": &f.SkipTests, "no-hooks": &f.NoHooks, "is-upgrade": &f.IsUpgrade,
		"skip-schema-validation": &f.SkipSchemaValidation, "enable-dns": &f.EnableDNS, "devel": &f.Devel,
		"plain-http": &f.Access.PlainHTTP, "insecure-skip-tls-verify": &f.Access.SkipTLSVerify,
		"pass-credentials": &f.Access.PassCredentials,
	} {
		set.BoolVar(on, name, false, "")
	}
	for name := range strings.FieldsSeq(idleSwitches) {
		set.Bool(name, false, "")
	}
	for name := range strings.FieldsSeq(idleOptions) {
		set.String(name, "", "")
	}
	postRenderer := set.String("post-renderer", "", "")
	postRendererArgs := set.StringArray("post-renderer-args", nil, "")
	dryRun := set.String("dry-run", "client", "")
	set.Lookup("dry-run").NoOptDefVal = "client"

	err := set.Parse(args)
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		return nil, unsupported(FlagName(unknown))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read Helm's flags: %w", err)
	case set.NArg() > 0:
		return nil, errors.New("one of Helm's arguments is not a flag; check helmDefaults.args and templateArgs")
	case *dryRun != "client" && *dryRun != "true":
		return nil, unsupported("--dry-run=" + *dryRun)
	case *postRenderer != "":
		f.PostRenderer = append([]string{*postRenderer}, *postRendererArgs...)
	}
	return f, nil
}

// FlagName is an unknown flag as it was written, without its value.
func FlagName(unknown *pflag.NotExistError) string {
	if unknown.GetSpecifiedShortnames() != "" {
		return "-" + unknown.GetSpecifiedName()
	}
	return "--" + unknown.GetSpecifiedName()
}

func unsupported(flag string) error {
	return fmt.Errorf("the Helm flag %s is not supported, as Bowline renders without a cluster or the helm program; "+
		"remove it", flag)
}
