package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

// applicationSet deploys a path once for each of the elements, each of which has a name.
func applicationSet(name, path string, elements ...string) string {
	return fmt.Sprintf(`---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: %s}
spec:
  generators: [{list: {elements: [{name: %s}]}}]
  template:
    metadata: {name: "%[1]s-{{name}}"}
    spec:
      project: default
      source: {repoURL: "https://git.example.com/acme/fleet", path: %[3]q}
      destination: {name: in-cluster, namespace: "%[1]s-{{name}}"}
      syncPolicy: {automated: {prune: true}}
`, name, strings.Join(elements, "}, {name: "), path)
}

func deployment(name, image, rest string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers: [{name: %[1]s, image: %[2]q, %[3]s}]
`, name, image, rest)
}

func largePage(t *testing.T) string {
	var shops []string
	for i := range 1000 {
		shops = append(shops, fmt.Sprintf("n%03d", i))
	}
	repo := harness.NewRepo(t, harness.Files{
		"apps.yaml": applicationSet("shop", "shop", shops...) +
			applicationSet("odd", "odd", fmt.Sprintf("%q", hostile)),
		"shop/all.yaml": deployment("web", "registry.example.com/acme/web:1.4.1", ""),
		"odd/all.yaml":  "{apiVersion: v1, kind: ServiceAccount, metadata: {name: orders}}",
	})
	harness.WriteFiles(t, repo.Dir, harness.Files{
		"shop/all.yaml": deployment("web", "registry.example.com/acme/web:1.4.2", ""),
		"odd/all.yaml": fmt.Sprintf(
			"{apiVersion: example.com/v1, kind: %q, metadata: {name: %[1]q}, spec: {a: %q}}\n---\n",
			hostile, "\"'><style>*{display:none}</style>\x1b[2J\u202e"+strings.Repeat("long", 200)) +
			"{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: hunter2}}",
	})
	got := bowlineIn(t, repo.Dir, "diff", "-f", "apps.yaml", "-o", "html")
	if !strings.Contains(got.Stdout, "0 added, 1001 changed") || strings.Contains(got.Stdout, "hunter2") {
		t.Fatalf("got %.3000s\n%.3000s", got.Stdout, got.Stderr)
	}
	return harness.WriteFile(t, "report.html", got.Stdout)
}

func TestThePageInChromium(t *testing.T) {
	t.Parallel()
	page, browser := largePage(t), harness.StartChromium(t)
	want := func(expression, want string) {
		t.Helper()
		if got := browser.Evaluate(t, expression); got != want {
			t.Errorf("%s is %q, want %q", expression, got, want)
		}
	}
	const shown = `document.getElementById("shown").value + " " +
		[...document.querySelectorAll(".object")].filter(o => !o.hidden && o.parentElement.open).length`
	look := func(name, scheme string, width int) {
		t.Helper()
		browser.Call(t, "Emulation.setDeviceMetricsOverride",
			harness.Object{"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false})
		browser.Call(t, "Emulation.setEmulatedMedia",
			harness.Object{"features": []harness.Object{{"name": "prefers-color-scheme", "value": scheme}}})
		want(`document.documentElement.scrollWidth <= innerWidth`, "true")
		want(`getComputedStyle(document.body).backgroundColor == "rgb(255, 255, 255)"`, fmt.Sprint(scheme == "light"))
		browser.Screenshot(t, name)
	}
	browser.Open(t, page)
	look("light", "light", 1200)
	look("phone", "dark", 360)
	want(shown, "1003 of 1003 objects, 1001 of 1001 Applications 1003")
	want(`document.querySelector(".application h2").textContent`, "odd-"+hostile)
	want(`document.querySelectorAll("img, a, script, style").length`, "2")

	// All that follows is done with the keyboard.
	look("dark-top", "dark", 1200)
	browser.Evaluate(t, `scrollTo(0, 100000)`)
	browser.Press(t, strings.Split("/N04 1.4.2", "")...)
	const first = `document.querySelector(".application:not([hidden])").getBoundingClientRect().top`
	want(first+" >= 0 && "+first+" < 200", "true")
	want(shown, "10 of 1003 objects, 10 of 1001 Applications 10")
	want(`document.querySelector(".application").checkVisibility()`, "false")
	look("dark", "dark", 1200)
	browser.Open(t, page)
	browser.Press(t, "/", "Tab", "r")
	want(shown, "1 of 1003 objects, 1 of 1001 Applications 1")
	browser.Open(t, page)
	look("phone-top", "light", 360)
	browser.Press(t, "/", "Tab", "Tab", "ArrowDown")
	want(`document.getElementById("kind").value`, hostile)
	want(shown, "1 of 1003 objects, 1 of 1001 Applications 1")
	look("phone-filtered", "light", 360)
	browser.Open(t, page)
	browser.Press(t, "/", "Tab", "Tab", "Tab", "p")
	want(`document.querySelector(".object:not([hidden]) code").textContent`, "ServiceAccount orders")
	browser.Press(t, "Tab", "Enter")
	want(shown, "1 of 1003 objects, 1 of 1001 Applications 0")
	browser.Press(t, "Tab", "Enter")
	want(shown, "1 of 1003 objects, 1 of 1001 Applications 1")

	for _, event := range browser.Events {
		method, _, _ := strings.Cut(event, " ")
		if method == "Network.requestWillBeSent" && !strings.Contains(event, `"url":"file://`+page) ||
			method == "Runtime.exceptionThrown" || method == "Log.entryAdded" ||
			method == "Page.javascriptDialogOpening" {
			t.Errorf("the page caused %.500s", event)
		}
	}
}
