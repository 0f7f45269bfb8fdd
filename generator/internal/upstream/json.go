package upstream

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

// Get decodes the JSON at address.
func Get[T any](ctx context.Context, client *http.Client, address string) (T, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	return do[T](client, req, err)
}

// Send sends body as JSON and decodes the answer.
func Send[T, Body any](ctx context.Context, client *http.Client, method, address string, body Body) (T, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return *new(T), err
	}
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(data))
	return do[T](client, req, err)
}

func do[T any](client *http.Client, req *http.Request, err error) (T, error) {
	var answer T
	if err != nil {
		return answer, err
	}
	req.Header.Set("Accept", "application/json")
	if req.Body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := client.Do(req)
	if err != nil {
		return answer, err
	}
	defer func() { _ = resp.Body.Close() }()
	if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil {
		return answer, fmt.Errorf("the answer from %s is malformed: %w", req.URL.Path, err)
	}
	return answer, nil
}
