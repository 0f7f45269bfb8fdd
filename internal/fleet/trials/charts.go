package trials

import (
	"maps"
	"path"
	"slices"
)

// charts has each Chart.yaml by the directory that it would be in if every archive were unpacked.
type charts map[string]*File

// noteCharts tells each file what it is to the chart that holds it.
func noteCharts(files []*File) {
	all := charts{}
	for _, f := range files {
		if path.Base(f.unpacked) == "Chart.yaml" && f.Text() != "" {
			all[path.Dir(f.unpacked)] = f
		}
	}
	for _, f := range files {
		dir := path.Dir(f.unpacked)
		for above := dir; above != path.Dir(above) && all[above] == nil; above = path.Dir(above) {
			name := path.Base(above)
			f.IsTemplate = f.IsTemplate || (name == "templates" || name == "crds") && all[path.Dir(above)] != nil
		}
		if f.IsDefaults = path.Base(f.unpacked) == "values.yaml" && all[dir] != nil; f.IsDefaults && len(all) > 1 {
			f.Subcharts = all.keysOf(dir, 0)
		}
		if f.IsDefaults {
			f.chart = all[dir]
		}
	}
}

// IsForDependency reports whether a value in a chart's values.yaml is under the name of a chart that it depends on.
func (v *Value) IsForDependency() bool {
	return v.File.chart != nil && slices.ContainsFunc(v.File.chart.Values(), func(named *Value) bool {
		key := named.Path.Keys()
		return named.Text == v.Path[0].Key && (key == "dependencies[].name" || key == "dependencies[].alias")
	})
}

// keysOf lists those under which the top chart has the values of the chart in a directory.
func (all charts) keysOf(dir string, depth int) []string {
	name, parent := all.text(dir, "name"), path.Dir(path.Dir(dir))
	if path.Base(path.Dir(dir)) != "charts" || all[parent] == nil {
		// A dependency that is not vendored is read from an archive or a directory of its own.
		dirs := slices.Sorted(maps.Keys(all))
		i := slices.IndexFunc(dirs, func(other string) bool {
			return other != dir && !all[other].Packaged && all.text(other, "dependencies["+name+"].name") != ""
		})
		if i < 0 || depth == maxNesting {
			return nil
		}
		parent = dirs[i]
	}
	if alias := all.text(parent, "dependencies["+name+"].alias"); alias != "" {
		name = alias
	}
	return append(all.keysOf(parent, depth+1), name)
}

func (all charts) text(dir, key string) string {
	for _, v := range all[dir].Values() {
		if v.Path.ByName() == key {
			return v.Text
		}
	}
	return ""
}
