package checkout

import "testing"

func TestPluginRoot(t *testing.T) {
	for _, c := range [][3]string{
		{"/tmp/_cmp_server/id/apps/shop", "apps/shop", "/tmp/_cmp_server/id"},
		{"/tmp/_cmp_server/id/shop", "apps/shop", "/tmp/_cmp_server/id"},
		{"/tmp/_cmp_server/id/_cmp_server/x/y", "_cmp_server/x/y", "/tmp/_cmp_server/id"},
		{"/no/checkout/apps/shop", "./apps/shop/", "/no/checkout"},
		{"/no/checkout", ".", "/no/checkout"},
	} {
		if got := PluginRoot(c[0], c[1]); got != c[2] {
			t.Errorf("PluginRoot(%q, %q) = %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
