package packaging

import (
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

func promtool(t *testing.T, dir string, args ...string) {
	t.Helper()
	harness.Run(t, harness.Command{Program: "promtool", Args: args, Dir: dir})
}

func TestEachAlertFiresAndHasAnEntry(t *testing.T) {
	t.Parallel()
	rules := objectsOf(t, helmTemplate(t, "monitoring: {rules: true}"))["PrometheusRule bowline"].Object("spec")
	dir, cases := harness.TempDir(t), harness.ReadFile(t, "testdata/alerts.yaml")
	harness.WriteFiles(t, dir, harness.Files{"rules.yaml": rules.String(), "cases.yaml": cases})
	promtool(t, dir, "test", "rules", "cases.yaml")

	manual := harness.ReadFile(t, harness.Checkout("docs", "operations.md"))
	for _, rule := range rules.Objects("groups", "0", "rules") {
		name := rule.String("alert")
		if !strings.Contains(cases, "alertname: "+name+"\n") {
			t.Errorf("%s has no case in which it fires", name)
		}
		if !strings.Contains(manual, "\n### "+name+"\n") {
			t.Errorf("%s has no entry in docs/operations.md", name)
		}
	}
}

func TestDashboardsQueriesParse(t *testing.T) {
	t.Parallel()
	configMap := objectsOf(t, helmTemplate(t, "monitoring: {dashboard: true}"))["ConfigMap bowline-dashboard"]
	var rules []harness.Object
	for _, panel := range harness.ParseObjects(t, configMap.String("data", "bowline.json"))[0].Objects("panels") {
		for _, target := range panel.Objects("targets") {
			query := strings.ReplaceAll(target.String("expr"), "$__rate_interval", "5m")
			name := "panel" + panel.String("id") + target.String("refId")
			rules = append(rules, harness.Object{"record": name, "expr": query})
		}
	}
	if len(rules) == 0 {
		t.Fatal("the dashboard has no query")
	}
	groups := harness.Object{"groups": []harness.Object{{"name": "dashboard", "rules": rules}}}
	promtool(t, "", "check", "rules", harness.WriteFile(t, "rules.yaml", groups.String()))
}
