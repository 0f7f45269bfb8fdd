package manifest

import (
	"encoding/binary"
	"slices"
)

// Pack writes objects in a form that Unpack reads without parsing their JSON. It leaves out Origin
// and Outputs, which belong to one render.
func Pack(objects []Object) []byte { return AppendPacked(nil, objects) }

// AppendPacked is Pack, after what out holds.
func AppendPacked(out []byte, objects []Object) []byte {
	size := 0
	for _, o := range objects {
		size += len(o.JSON) + 256
	}
	out = slices.Grow(out, size)
	for _, o := range objects {
		for _, field := range [][]byte{
			[]byte(o.APIVersion), []byte(o.Kind), []byte(o.Namespace), []byte(o.Name), []byte(o.ClusterKind), o.JSON,
		} {
			out = append(binary.AppendUvarint(out, uint64(len(field))), field...)
		}
	}
	return out
}

// Unpack reverses Pack. The objects share data's memory.
func Unpack(data []byte, origin string) (objects []Object, ok bool) {
	for len(data) > 0 {
		var fields [6][]byte
		for i := range fields {
			size, n := binary.Uvarint(data)
			if n <= 0 || size > uint64(len(data)-n) {
				return nil, false
			}
			end := n + int(size)
			fields[i], data = data[n:end:end], data[end:]
		}
		objects = append(objects, Object{
			APIVersion:  string(fields[0]),
			Kind:        string(fields[1]),
			Namespace:   string(fields[2]),
			Name:        string(fields[3]),
			ClusterKind: string(fields[4]), JSON: fields[5], Origin: origin,
		})
	}
	return objects, true
}
