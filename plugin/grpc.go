package plugin

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"runtime/debug"
	"time"

	"github.com/argoproj/argo-cd/v2/cmpserver/apiclient"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/mem"
)

func newGRPCServer(s service) *grpc.Server {
	server := grpc.NewServer(
		// Argo CD pings every 20 s. gRPC's own rule would hang up on it during a long render.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.MaxRecvMsgSize(100<<20),
		// A fixed window bounds what a queued request holds in memory.
		grpc.StaticStreamWindowSize(256<<10),
		grpc.StaticConnWindowSize(1<<20),
		grpc.WriteBufferSize(128<<10),
		grpc.ForceServerCodecV2(codec{encoding.GetCodecV2(proto.Name)}),
		grpc.WaitForHandlers(true),
		grpc.StreamInterceptor(s.recoverPanic),
	)
	apiclient.RegisterConfigManagementPluginServiceServer(server, s)
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	return server
}

// recoverPanic makes a panic the error of one request. gRPC would let it end the process, and every render in progress.
func (s service) recoverPanic(
	server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler,
) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("internal error", "stack", string(debug.Stack()))
			err = errors.New("internal error; the sidecar's log has the details")
		}
	}()
	return handle(server, stream)
}

// codec calls the methods generated for Argo CD's messages. gRPC's own gets to them by reflection,
// and encodes an answer twice.
type codec struct{ encoding.CodecV2 }

func (c codec) Marshal(v any) (mem.BufferSlice, error) {
	if response, ok := v.(*apiclient.ManifestResponse); ok {
		data, err := response.Marshal()
		return mem.BufferSlice{mem.SliceBuffer(data)}, err
	}
	return c.CodecV2.Marshal(v)
}

func (c codec) Unmarshal(data mem.BufferSlice, v any) error {
	if request, ok := v.(*apiclient.AppStreamRequest); ok {
		buffer := data.MaterializeToBuffer(mem.DefaultBufferPool())
		defer buffer.Free()
		return request.Unmarshal(buffer.ReadOnlyData())
	}
	return c.CodecV2.Unmarshal(data, v)
}

// listenSocket replaces a socket that a killed sidecar left behind, but not one that is being served.
// Closing the listener removes the socket.
func listenSocket(path string) (net.Listener, error) {
	if conn, err := net.Dial("unix", path); err == nil {
		_ = conn.Close()
		return nil, fmt.Errorf("another plugin is serving %s; remove one of the two sidecars", path)
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() != fs.ModeSocket {
		return nil, fmt.Errorf("%s is in the socket's place, and is not one; move it, or set --socket-dir", path)
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot replace the old socket: %w", err)
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, fmt.Errorf("cannot serve the plugin's socket: %w; "+
			"mount the repo-server's plugins volume there or set --socket-dir, and keep the path under 104 bytes", err)
	}
	return listener, nil
}
