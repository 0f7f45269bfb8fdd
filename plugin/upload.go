package plugin

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"github.com/argoproj/argo-cd/v2/cmpserver/apiclient"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/host/archive"
)

type uploadStream interface {
	Context() context.Context
	Recv() (*apiclient.AppStreamRequest, error)
}

// upload is a request's metadata, and its archive as it arrives. Reading the archive ends in io.EOF
// only if its checksum is right.
type upload struct {
	*apiclient.ManifestRequestMetadata
	archive  *io.PipeReader
	received chan struct{}
}

// receive reads a request's metadata. The caller must drain the upload before it answers.
func receive(stream uploadStream) (*upload, error) {
	first, err := stream.Recv()
	if err != nil {
		return nil, fmt.Errorf("cannot read the request: %w", err)
	}
	reader, writer := io.Pipe()
	u := &upload{first.GetMetadata(), reader, make(chan struct{})}
	go func() {
		defer close(u.received)
		writer.CloseWithError(copyChunks(writer, stream, u.GetChecksum()))
	}()
	if u.ManifestRequestMetadata == nil {
		u.drain(stream.Context())
		return nil, errors.New("the request does not begin with its metadata")
	}
	return u, nil
}

// copyChunks reads the stream to its end even when w no longer takes anything.
func copyChunks(w io.Writer, stream uploadStream, checksum string) error {
	// Chunks are 1 KiB, and each write to the pipe is a switch of goroutines.
	buffered, digest := bufio.NewWriterSize(w, 64<<10), sha256.New()
	for {
		request, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		chunk := request.GetFile().GetChunk()
		digest.Write(chunk)
		_, _ = buffered.Write(chunk)
	}
	if hex.EncodeToString(digest.Sum(nil)) != checksum {
		return errors.New("it does not match its checksum")
	}
	return buffered.Flush()
}

// drain waits for the rest of the request. Argo CD's client reports an early answer, even an error
// that would explain everything, as "error sending stream: EOF".
func (u *upload) drain(ctx context.Context) {
	_ = u.archive.Close()
	select {
	case <-u.received:
	case <-ctx.Done():
	}
}

func (u *upload) env() argocd.Env {
	var pairs []string
	for _, entry := range u.GetEnv() {
		pairs = append(pairs, entry.GetName()+"="+entry.GetValue())
	}
	return argocd.EnvFrom(pairs)
}

func (u *upload) unpack(ctx context.Context, root string, options archive.Options) error {
	limit := options.Limits.ArchiveBytes()
	tooLarge := fmt.Errorf("the repository's archive is larger than the %s of limits.archive; %s",
		config.Size(limit), archive.SizeAdvice)
	if u.GetSize_() > limit {
		return tooLarge
	}
	// A client that stalls must not keep its worker.
	defer context.AfterFunc(ctx, func() { _ = u.archive.Close() })()
	bounded := &io.LimitedReader{R: u.archive, N: limit + 1}
	err := archive.Unpack(ctx, bounded, root, options)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case bounded.N == 0:
		return tooLarge
	}
	return err
}
