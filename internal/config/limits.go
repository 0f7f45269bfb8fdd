package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Limits bounds what renders may use. A zero field means its default.
type Limits struct {
	// Workers is how many renders run at once, and Queue how many more may wait. Their defaults, and
	// that of Memory, follow the container's CPU and memory, so the engine works them out.
	Workers int `yaml:"workers"`
	Queue   int `yaml:"queue"`
	// Memory is what one render may hold.
	Memory Size `yaml:"memory"`
	// Timeout ends a render whose caller set no earlier deadline, as Argo CD 2.14 and 3.0 do not.
	Timeout Timeout `yaml:"timeout"`

	// Archive bounds a repository as Argo CD sends it; Unpacked and Files bound what is inside.
	Archive  Size `yaml:"archive"`
	Unpacked Size `yaml:"unpacked"`
	Files    int  `yaml:"files"`

	ChartCache  Size `yaml:"chartCache"`
	RenderCache Size `yaml:"renderCache"`
}

// RenderTimeout is the longest that a render may wait and run.
func (l Limits) RenderTimeout() time.Duration { return cmp.Or(time.Duration(l.Timeout), 5*time.Minute) }

// ArchiveBytes bounds a repository's compressed archive.
func (l Limits) ArchiveBytes() int64 { return int64(cmp.Or(l.Archive, 1<<30)) }

// UnpackedBytes bounds the contents of a repository's archive.
func (l Limits) UnpackedBytes() int64 { return int64(cmp.Or(l.Unpacked, 2<<30)) }

// MaxFiles bounds the number of entries in a repository's archive.
func (l Limits) MaxFiles() int { return cmp.Or(l.Files, 500_000) }

// ChartCacheBytes bounds the chart store on disk.
func (l Limits) ChartCacheBytes() int64 { return int64(cmp.Or(l.ChartCache, 1<<30)) }

// RenderCacheBytes bounds the rendered releases on disk.
func (l Limits) RenderCacheBytes() int64 { return int64(cmp.Or(l.RenderCache, 1<<30)) }

// A worker needs about this much before it has rendered anything.
const leastMemory = 64 << 20

func (l Limits) validate() error {
	var problems []error
	if l.Workers < 0 || l.Queue < 0 || l.Files < 0 {
		problems = append(problems, errors.New(
			"limits.workers, limits.queue and limits.files cannot be negative; leave one out for its default"))
	}
	if l.Memory != 0 && l.Memory < leastMemory {
		problems = append(problems,
			fmt.Errorf("limits.memory is %s, too little for any render; give at least %s", l.Memory, Size(leastMemory)))
	}
	return errors.Join(problems...)
}

// Size is a number of bytes, written as Kubernetes writes one (512Mi, 2G) or with a B (512MiB).
type Size int64

var sizeUnits = map[string]float64{
	"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
}

// UnmarshalYAML reads a size.
func (s *Size) UnmarshalYAML(node *yaml.Node) error {
	suffix := strings.TrimLeft(node.Value, "0123456789.")
	number, err := strconv.ParseFloat(strings.TrimSuffix(node.Value, suffix), 64)
	unit, known := sizeUnits[strings.TrimSuffix(strings.ToLower(strings.TrimSpace(suffix)), "b")]
	if err != nil || !known || number*unit > 1<<60 {
		return fmt.Errorf("line %d: not a size; write one like 512Mi or 2Gi", node.Line)
	}
	*s = Size(number * unit)
	return nil
}

// String gives the size in its largest unit, to one decimal place.
func (s Size) String() string {
	for _, unit := range []string{"Ti", "Gi", "Mi", "Ki"} {
		if n := float64(s) / sizeUnits[strings.ToLower(unit)]; n >= 1 {
			return fmt.Sprintf("%g %sB", math.Round(n*10)/10, unit)
		}
	}
	return fmt.Sprintf("%d bytes", int64(s))
}

// Timeout is a length of time with its unit, such as 90s.
type Timeout time.Duration

// UnmarshalYAML reads a length of time.
func (t *Timeout) UnmarshalYAML(node *yaml.Node) error {
	d, err := time.ParseDuration(node.Value)
	if err != nil || d < 0 {
		return fmt.Errorf("line %d: not a length of time; write one like 90s or 5m", node.Line)
	}
	*t = Timeout(d)
	return nil
}
