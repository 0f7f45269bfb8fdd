package config

import (
	"strings"
	"testing"
	"time"
)

func parseLimits(text string) (Limits, error) {
	operator, err := parse([]file{{"config.yaml", []byte("limits: {" + text + "}")}})
	if err != nil {
		return Limits{}, err
	}
	return operator.Limits, nil
}

func TestLimitsReadSizesAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]int64{
		"512Mi": 512 << 20, "512MiB": 512 << 20, "512 MiB": 512 << 20, "1.5Gi": 3 << 29,
		"2G": 2e9, "2GB": 2e9, "4096": 4096, "0": 1 << 30,
	} {
		limits, err := parseLimits("chartCache: " + text)
		if err != nil || limits.ChartCacheBytes() != want {
			t.Errorf("%s gave %d, %v; want %d", text, limits.ChartCacheBytes(), err, want)
		}
	}
	if limits, err := parseLimits("timeout: 90s"); err != nil || limits.RenderTimeout() != 90*time.Second {
		t.Errorf("90s gave %v, %v", limits.RenderTimeout(), err)
	}
}

func TestLimitsRefuseWhatCannotBeMeant(t *testing.T) {
	for text, want := range map[string]string{
		"memory: lots":     "not a size",
		"memory: -1Gi":     "not a size",
		"memory: '1,5Gi'":  "not a size",
		"memory: [1Gi]":    "not a size",
		"archive: 15EiB":   "not a size",
		"memory: 512":      "at least 64 MiB",
		"timeout: 60":      "like 90s",
		"workers: -1":      "cannot be negative",
		"chartcache: 10Gi": "chartCache",
	} {
		if _, err := parseLimits(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v; want an error with %q", text, err, want)
		}
	}
}
