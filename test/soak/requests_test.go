//go:build soak

package soak

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bowline/bowline/test/harness"
	"github.com/bowline/bowline/test/load"
)

func configMap(name, mark, serial string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  mark: %q\n  serial: %q\n",
		name, mark, serial)
}

// repository has a directory for each renderer. Each gives the ConfigMaps a, b and c, which hold the
// request's mark and the state's serial.
func repository(t *testing.T, u *upstream) string {
	const mark, serial = "<var:mark>", "<tf:infra.serial>"
	files := harness.Files{
		"helmfile/helmfile.yaml.gotmpl": "repositories: [{name: charts, url: '" + u.url +
			`/{{ env "MIRROR" }}'}]` + "\nreleases:\n",
		"kustomize/kustomization.yaml": "resources: [a.yaml, b.yaml, c.yaml]",
		"broken/a.yaml":                configMap("a", mark, serial),
		"broken/b.yaml":                configMap("b", mark, "<tf:infra.missing>"),
	}
	for _, name := range []string{"a", "b", "c"} {
		files["helmfile/helmfile.yaml.gotmpl"] += fmt.Sprintf(
			"- {name: %s, chart: charts/web, values: [{mark: %q, serial: %q}]}\n", name, mark, serial)
		files["kustomize/"+name+".yaml"] = configMap(name, mark, serial)
		files["plain/"+name+".yaml"] = configMap(name, mark, serial)
	}
	return harness.NewRepo(t, files).Dir
}

// errRefused is an answer that is an error. Under faults it is allowed; a wrong answer never is.
var errRefused = errors.New("refused")

func (s *soak) render(dir string, random *rand.Rand) error {
	// Few enough for the caches to be hit, and too many for them to hold.
	app, mark := fmt.Sprint("app-", random.IntN(8)), fmt.Sprint("mark-", random.IntN(4))
	r := load.Request{Plugin: "bowline", Root: s.root, Dir: dir, Timeout: time.Minute, Env: []string{
		"ARGOCD_APP_NAME=" + app, "ARGOCD_APP_NAMESPACE=" + app, "ARGOCD_APP_PROJECT_NAME=soak",
		"ARGOCD_APP_SOURCE_REPO_URL=https://git.example.com/acme/deploy",
		fmt.Sprint("ARGOCD_ENV_MIRROR=", random.IntN(200)),
		fmt.Sprintf(`ARGOCD_APP_PARAMETERS=[{"name": "vars", "map": {"mark": %q}}]`, mark),
	}}
	if s.upstream.faulty.Load() && random.IntN(30) == 0 {
		r.Timeout = time.Duration(random.IntN(600)) * time.Millisecond
	}
	oldest := s.upstream.serial.Load()
	reply := s.client.Generate(r)
	if reply.Error != "" {
		return fmt.Errorf("%w: %s", errRefused, reply.Error)
	}
	var names, serials []string
	for _, manifest := range reply.Manifests {
		var object struct {
			Metadata struct{ Name string }
			Data     struct{ Mark, Serial string }
		}
		err := json.Unmarshal([]byte(manifest), &object)
		serial, _ := strconv.ParseInt(object.Data.Serial, 10, 64)
		if err != nil || object.Data.Mark != mark || serial < oldest || serial > s.upstream.serial.Load() {
			return fmt.Errorf("want %s and a serial from %d on, but got %+v, %v", mark, oldest, object, err)
		}
		names, serials = append(names, object.Metadata.Name), append(serials, object.Data.Serial)
	}
	if slices.Sort(names); !slices.Equal(names, []string{"a", "b", "c"}) || len(slices.Compact(serials)) != 1 {
		return fmt.Errorf("want a, b and c from one state, but got %q from %q", names, serials)
	}
	return nil
}

func (s *soak) poll(random *rand.Rand) error {
	// Several repositories, since the generator shares one listing among polls that are close in time.
	body := fmt.Sprintf(`{"applicationSetName": "set-%[1]d", "input": {"parameters": {"forge": "forge", `+
		`"repo": "acme/repo-%[1]d", "limit": 200}}}`, random.IntN(20))
	request, err := http.NewRequest(http.MethodPost, s.generatorURL+"/api/v1/getparams.execute",
		strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode/100 != 2 {
		return fmt.Errorf("%w: %s %s %v", errRefused, response.Status, text, err)
	}
	var answer struct {
		Output struct {
			Parameters []struct {
				Number string
				SHA    string `json:"head_sha"`
			}
		}
	}
	if err := json.Unmarshal(text, &answer); err != nil {
		return err
	}
	right := map[int]bool{}
	for _, set := range answer.Output.Parameters {
		if number, _ := strconv.Atoi(set.Number); set.SHA == fmt.Sprintf("%040x", number) {
			right[number] = true
		}
	}
	if len(right) != pullRequests || len(answer.Output.Parameters) != pullRequests {
		return fmt.Errorf("got %d pull requests, %d of them right; want %d",
			len(answer.Output.Parameters), len(right), pullRequests)
	}
	return nil
}
