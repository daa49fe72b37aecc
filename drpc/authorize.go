package drpc

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
)

// A Request is a call and its caller, as [Server.Authorize] sees them.
type Request struct {
	Function, Args string
	// Addr is the other end of the connection, as host:port.
	Addr string
	// TLS is nil on a plain connection. Its VerifiedChains name a caller that has shown a certificate.
	TLS *tls.ConnectionState
	// Header is nil for a call over Thrift, which has none.
	Header http.Header
}

func (s *Server) authorize(ctx context.Context, r Request) error {
	if s.Authorize == nil {
		return nil
	}
	err := s.Authorize(ctx, r)
	if _, chosen := errors.AsType[*Error](err); err == nil || chosen || ctx.Err() != nil {
		return err
	}
	return &Error{Unauthorized, err.Error()}
}
