package placeholder

import "testing"

func TestFindStandIn(t *testing.T) {
	for data, want := range map[string]string{
		``:                                   "",
		`{"a":"me@example.com","b":"tf:@1"}`: "",
		`{"a":"<tf:@"}`:                      "",
		`{"a":"@@","b":"x<tf:@12>@"}`:        "<tf:@12>",
		`{"a":746193805}`:                    "",
		`{"a":746193805000003}`:              "746193805000003",
	} {
		if got := FindStandIn([]byte(data)); string(got) != want {
			t.Errorf("%s: got %q, want %q", data, got, want)
		}
	}
}
