package charts

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/support/textfile"
)

const (
	// Helm loads no more than 100 MiB of files; the rest is room for tar's headers.
	maxUnpackedSize = 128 << 20
	maxChartFile    = 1 << 20
)

var errNotChart = errors.New("the server sent something that is not a whole chart archive, perhaps a login page; " +
	"check the URL and the credentials")

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// inspect reads an archive to its end, so that an error page or a cut download is never stored.
func inspect(archive []byte) (host.Chart, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return host.Chart{}, errNotChart
	}
	bounded := &io.LimitedReader{R: unzipped, N: maxUnpackedSize}
	found, err := chartIn(tar.NewReader(bounded))
	if err == nil {
		_, err = io.Copy(io.Discard, bounded)
	}
	switch {
	case bounded.N == 0:
		return host.Chart{}, fmt.Errorf("the archive unpacks to more than the limit of %d MiB", maxUnpackedSize>>20)
	case err != nil:
		return host.Chart{}, errNotChart
	}
	return found, nil
}

func chartIn(files *tar.Reader) (host.Chart, error) {
	for {
		header, err := files.Next()
		if err != nil {
			return host.Chart{}, err
		}
		if _, name, _ := strings.Cut(strings.ReplaceAll(header.Name, `\`, "/"), "/"); name != "Chart.yaml" {
			continue
		}
		text, err := io.ReadAll(io.LimitReader(files, maxChartFile))
		if err != nil {
			return host.Chart{}, err
		}
		var metadata struct{ Name, Version string }
		err = yaml.Unmarshal(textfile.Clean(text), &metadata)
		return host.Chart{Name: metadata.Name, Version: metadata.Version}, err
	}
}
