// Package pg reads the state of Terraform's pg backend.
package pg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// Kind is the pg backend.
var Kind = backend.Kind{
	Name:           "pg",
	Place:          place,
	Server:         server,
	ServerSettings: []string{"conn_str"},
	Secret:         []string{"conn_str"},
	Ignored:        []string{"skip_schema_creation", "skip_table_creation", "skip_index_creation", "index_name"},
	InDir:          inDir,
	Open:           open,
}

var place = map[string]backend.PlaceSetting{
	"schema_name": {Variable: "PG_SCHEMA_NAME", Default: "terraform_remote_state"},
	"table_name":  {Variable: "PG_TABLE_NAME", Default: "states"},
}

// fileParameter matches a file's name in either form of a connection string.
var fileParameter = regexp.MustCompile(`([?& ]|^)(sslrootcert|sslcert|sslkey|passfile)=('[^']*'|[^& ]+)`)

func inDir(s backend.Settings, dir string) backend.Settings {
	text := s.Text("conn_str")
	if !fileParameter.MatchString(text) {
		return s
	}
	isURL := strings.HasPrefix(text, "postgres://") || strings.HasPrefix(text, "postgresql://")
	return s.With("conn_str", fileParameter.ReplaceAllStringFunc(text, func(parameter string) string {
		name, file, _ := strings.Cut(parameter, "=")
		if strings.HasSuffix(name, "sslrootcert") && file == "system" {
			return parameter
		}
		if decoded, err := url.QueryUnescape(file); isURL && err == nil {
			return name + "=" + url.QueryEscape(backend.PathIn(dir, decoded))
		}
		escapedDir := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(dir)
		return name + "='" + backend.PathIn(escapedDir, strings.Trim(file, "'")) + "'"
	}))
}

func connectionString(s backend.Settings) string { return s.Text("conn_str", "PG_CONN_STR") }

// server does not use pgx's parser, which would open the files that a repository's conn_str names.
func server(s backend.Settings) string {
	fields := map[string]string{}
	for field := range strings.FieldsSeq(connectionString(s)) {
		name, value, _ := strings.Cut(field, "=")
		fields[name] = strings.Trim(value, "'")
	}
	if u, err := url.Parse(connectionString(s)); err == nil && u.Host != "" {
		fields = map[string]string{"host": u.Hostname(), "port": u.Port(), "dbname": strings.TrimPrefix(u.Path, "/")}
	}
	if fields["host"] == "" {
		return ""
	}
	return fields["host"] + ":" + cmp.Or(fields["port"], "5432") + "/" + fields["dbname"]
}

type database struct {
	config *pgx.ConnConfig
	table  string
}

func open(_ context.Context, s backend.Settings) (backend.Backend, error) {
	config, err := pgx.ParseConfig(connectionString(s))
	if err != nil {
		return nil, errors.New("conn_str cannot be used; " +
			"write it as postgres://USER:PASSWORD@HOST/DATABASE, and check any files it names")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, backend.DialTimeout)
	// Without named prepared statements, this works behind PgBouncer too.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	table := pgx.Identifier{place["schema_name"].Value(s, "schema_name"), place["table_name"].Value(s, "table_name")}
	return database{config, table.Sanitize()}, nil
}

func (d database) Read(ctx context.Context, r backend.Request) (state *backend.State, err error) {
	where := fmt.Sprintf("workspace %s in the table %s", r.Workspace, d.table)
	conn, err := pgx.ConnectConfig(ctx, d.config)
	if err != nil {
		return nil, classify(err, where)
	}
	defer func() {
		if err != nil {
			_ = conn.Close(ctx)
		}
	}()
	var version string
	checksum := "SELECT md5(coalesce(data, '')) FROM " + d.table + " WHERE name = $1"
	if err := conn.QueryRow(ctx, checksum, r.Workspace).Scan(&version); err != nil {
		return nil, classify(err, where)
	}
	if version == r.Known {
		return nil, backend.ErrUnchanged
	}
	// A row arrives whole, so the server cuts the state into rows. OFFSET 0 makes it convert the state only once.
	rows, err := conn.Query(ctx, `SELECT substring(s.bytes FROM at FOR 1048576)
		FROM (SELECT convert_to(data, 'UTF8') AS bytes FROM `+d.table+` WHERE name = $1 OFFSET 0) s,
		LATERAL generate_series(1, length(s.bytes), 1048576) at`, r.Workspace)
	if err != nil {
		return nil, classify(err, where)
	}
	chunks := &backend.Chunks{Next: func() (chunk []byte, err error) {
		if !rows.Next() {
			return nil, cmp.Or(rows.Err(), io.EOF)
		}
		err = rows.Scan(&chunk)
		return chunk, err
	}}
	return &backend.State{Version: version, Body: body{chunks, func() error { return conn.Close(ctx) }}}, nil
}

type body struct {
	io.Reader
	close func() error
}

func (b body) Close() error { return b.close() }

func classify(err error, where string) error {
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	switch {
	case errors.Is(err, pgx.ErrNoRows), answered && (refusal.Code == "42P01" || refusal.Code == "3F000"):
		return outputs.Errorf(outputs.ErrNoState, "%s does not exist", where)
	case !answered:
		return backend.Unreachable(where, err)
	case refusal.Code == "42501" || strings.HasPrefix(refusal.Code, "28"):
		return outputs.Errorf(outputs.ErrDenied,
			"%s: %s; the user needs USAGE on the schema and SELECT on the table", where, refusal.Message)
	// Lost connections, conflicts on a replica, lack of resources, and shutdowns.
	case len(refusal.Code) == 5 && strings.Contains("08 40 53 57", refusal.Code[:2]):
		return backend.Unreachable(where, refusal)
	}
	return fmt.Errorf("%s: %w", where, refusal)
}
