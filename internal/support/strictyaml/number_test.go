package strictyaml

import "testing"

func TestFractionIsNotAWholeNumber(t *testing.T) {
	for text, valid := range map[string]bool{"2": true, "2.0": true, "0x10": true, "2.5": false, "two": false} {
		var out struct {
			N int `yaml:"n"`
		}
		if err := Unmarshal([]byte("n: "+text), &out); (err == nil) != valid {
			t.Errorf("%s: got %d, %v", text, out.N, err)
		}
	}
}
