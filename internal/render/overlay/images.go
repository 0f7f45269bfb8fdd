package overlay

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/suggest"
)

// image is one entry of images, in the syntax of `kustomize edit set image`.
type image struct {
	match string
	reference
}

type reference struct{ name, tag, digest string }

var imageSyntax = regexp.MustCompile(`^(?:([^\s=]+)=)?(\*|[\w.\-:\[\]]+(?:/[\w.-]+)*?)(?::(\w[\w.-]{0,127}))?(?:@(\w+:[0-9a-fA-F]{32,}))?$`)

func parseImage(text string) (image, error) {
	match, replacement, renamed := strings.Cut(text, "=")
	if !renamed {
		replacement = text
	}
	parsed := image{splitReference(match).name, splitReference(replacement)}
	if !imageSyntax.MatchString(text) || strings.HasSuffix(text, ":") || strings.Contains(text, ":@") || !renamed && parsed.tag+parsed.digest == "" {
		return parsed, fmt.Errorf("%q under images is not valid; write NAME=NEWNAME:TAG, NAME:TAG or NAME@DIGEST", text)
	}
	if parsed.name == "*" {
		parsed.name = parsed.match
	}
	return parsed, nil
}

func splitReference(text string) (r reference) {
	r.name, r.digest, _ = strings.Cut(text, "@")
	if colon := strings.LastIndex(r.name, ":"); colon > strings.LastIndex(r.name, "/") {
		r.name, r.tag = r.name[:colon], r.name[colon+1:]
	}
	return r
}

func (r reference) String() string {
	return r.name + strings.TrimSuffix(":"+r.tag, ":") + strings.TrimSuffix("@"+r.digest, "@")
}

// setImages changes the image of every container, in any kind. Each entry is matched against the
// image as it was rendered, and the last that matches wins.
func setImages(objects []manifest.Object, images []image) error {
	if len(images) == 0 {
		return nil
	}
	seen := map[string]bool{}
	update := func(container manifest.Map) {
		old := splitReference(manifest.String(container, "image"))
		seen[old.name] = true
		for _, entry := range images {
			if entry.match != old.name {
				continue
			}
			updated := entry.reference
			if updated.tag+updated.digest == "" {
				updated.tag, updated.digest = old.tag, old.digest
			}
			updated.name = cmp.Or(updated.name, old.name)
			container["image"] = updated.String()
		}
	}
	for i, object := range objects {
		if object.Kind == "CustomResourceDefinition" || !bytes.Contains(object.JSON, []byte(`"image":"`)) {
			continue
		}
		err := objects[i].Edit(func(doc manifest.Map) {
			manifest.Visit(doc, func(fields manifest.Map) {
				for _, container := range containers(fields) {
					update(container)
				}
			})
		})
		if err != nil {
			return err
		}
	}
	delete(seen, "")
	var problems []error
	for _, entry := range images {
		if !seen[entry.match] {
			problems = append(problems, fmt.Errorf("no container uses the image %q%s; correct it under images", entry.match, suggest.Hint(entry.match, slices.Collect(maps.Keys(seen)))))
		}
	}
	return errors.Join(problems...)
}

func containers(pod manifest.Map) []manifest.Map {
	return slices.Concat(manifest.Items(pod, "containers"), manifest.Items(pod, "initContainers"), manifest.Items(pod, "ephemeralContainers"))
}
