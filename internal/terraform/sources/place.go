package sources

import (
	"errors"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/support/wildcard"
	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
	"github.com/bowline/bowline/internal/terraform/report"
)

// placeOf returns where a module's block says that its state is. A place is shown in errors and sent
// to the watcher, so what an environment variable would fill in is left out.
func placeOf(kind backend.Kind, settings backend.Settings, caller config.Caller) report.Place {
	place := report.Place{Backend: kind.Name, Settings: map[string]string{}}
	for name, setting := range kind.Place {
		fromVariable := settings.Text(name) == "" && os.Getenv(setting.Variable) != ""
		if text := setting.Value(settings, name); text != "" && !fromVariable {
			place.Settings[name] = withoutLogin(text)
		}
	}
	// The sidecar's variables say nothing of the server that a module's own pipeline gives it.
	namesServer := slices.ContainsFunc(kind.ServerSettings, func(name string) bool { return settings.Text(name) != "" })
	if kind.Server != nil && (namesServer || caller.Person || kind.HasDefaultServer) {
		place.Server = withoutLogin(strings.TrimSuffix(kind.Server(settings), "/"))
	}
	return place
}

func withoutLogin(text string) string {
	if u, err := url.Parse(text); err == nil && u.User != nil {
		u.User = nil
		return u.String()
	}
	return text
}

// plainServer drops what does not tell two servers apart.
func plainServer(server string) string {
	server = strings.ToLower(strings.TrimSuffix(withoutLogin(server), "/"))
	if _, rest, ok := strings.Cut(server, "://"); ok {
		server = rest
	}
	return strings.TrimSuffix(server, ":443")
}

// match finds the operator's entry for a place. One that spells the place out beats one with patterns.
func (r *Round) match(caller config.Caller, place report.Place) (config.Source, error) {
	var refusal error
	var exact, patterned []string
	found := map[string]config.Source{}
	for _, name := range slices.Sorted(maps.Keys(r.op.Sources)) {
		entry, ok := covers(r.op.Sources[name], caller, place)
		if !ok {
			continue
		}
		if err := entry.Allow.Check(caller); err != nil {
			refusal = outputs.Errorf(outputs.ErrDenied, "its state is the operator's source %q, but %w", name, err)
		} else if found[name] = entry; len(entry.Modules) == 0 {
			exact = append(exact, name)
		} else {
			patterned = append(patterned, name)
		}
	}
	if len(exact) == 0 {
		exact = patterned
	}
	switch {
	case len(exact) == 1:
		return found[exact[0]], nil
	case len(exact) > 1:
		return config.Source{}, errors.New("the module fits several of the operator's sources; " +
			"name one of them with from: " + strings.Join(exact, ", "))
	case refusal != nil:
		return config.Source{}, refusal
	}
	return config.Source{}, outputs.Errorf(outputs.ErrDenied,
		"none of the operator's sources is for %s; the operator can add one, or cover it under modules", place)
}

// covers returns the entry, with the module's choices filled in, if the place is the one that it really reads.
func covers(entry config.Source, caller config.Caller, place report.Place) (config.Source, bool) {
	kind, known := backend.Lookup(entry.Backend)
	if !known || entry.Backend != place.Backend || !config.IsNativeBackend(entry.Backend) {
		return entry, false
	}
	filled, err := forProject(entry, caller)
	if err != nil {
		return entry, false
	}
	if kind.Server != nil && place.Server != "" {
		if own := kind.Server(filled.Config); own != "" && plainServer(own) != plainServer(place.Server) {
			return entry, false
		}
	}
	for name, setting := range kind.Place {
		wanted, written := place.Settings[name]
		own := setting.Value(filled.Config, name)
		if file := filled.ConfigFiles[name]; file != "" {
			// The file beats any choice of the module's. If it cannot be read, the read itself says so.
			if own, err = readCredential(name, file); err == nil && written && !samePlace(setting, wanted, own) {
				return entry, false
			}
			continue
		}
		if !written {
			wanted = os.Getenv(setting.Variable)
		}
		if samePlace(setting, wanted, own) {
			continue
		}
		// A server may resolve "team/../other", and admit would fill in a {project}.
		plain, err := url.PathUnescape(wanted)
		if err != nil || strings.Contains(plain, "..") || strings.ContainsAny(plain, `{?#\`) ||
			!wildcard.Matches(filled.Modules[name], wanted) {
			return entry, false
		}
		entry.Config = entry.Config.With(name, wanted)
	}
	return entry, true
}

func samePlace(setting backend.PlaceSetting, a, b string) bool {
	if setting.Clean != nil {
		a, b = setting.Clean(a), setting.Clean(b)
	}
	return withoutLogin(a) == withoutLogin(b)
}
