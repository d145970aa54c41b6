package identity

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// handshake returns whom the server takes the client for.
func handshake(server, client Credentials) (Peer, error) {
	near, far := net.Pipe()
	dialled := make(chan error)
	go func() {
		conn := tls.Client(near, must(client.ClientTLS()))
		go func() { _ = conn.Handshake(); _, _ = io.Copy(io.Discard, near) }()
		dialled <- conn.Handshake()
	}()
	conn := tls.Server(far, must(server.ServerTLS()))
	err := conn.Handshake()
	state := conn.ConnectionState()
	return PeerOf(&state), errors.Join(err, far.Close(), <-dialled)
}

func TestOnlyThePartiesOfOneJobRecogniseEachOther(t *testing.T) {
	job, other := must(NewAuthority("uid")), must(NewAuthority("uid"))
	north := Peer{Role: Worker, Name: "hospital/north"}
	aggregator, worker := must(job.Issue(Peer{Role: Aggregator})), must(job.Issue(north))
	if peer, err := handshake(aggregator, worker); err != nil || peer != north {
		t.Fatalf("got %+v, %v", peer, err)
	}
	foreign := func(peer Peer) Credentials {
		credentials := must(other.Issue(peer))
		credentials.Authority = job.Certificate
		return credentials
	}
	keyless := worker
	keyless.Key = aggregator.Key
	for name, pair := range map[string][2]Credentials{
		"another job's worker":          {aggregator, foreign(north)},
		"another job's aggregator":      {foreign(Peer{Role: Aggregator}), worker},
		"a worker that serves":          {worker, worker},
		"an aggregator that dials":      {aggregator, aggregator},
		"a certificate without its key": {aggregator, keyless},
	} {
		if _, err := handshake(pair[0], pair[1]); err == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}

func TestAnUnverifiedConnectionHasNoRole(t *testing.T) {
	for _, state := range []*tls.ConnectionState{nil, {}} {
		if peer := PeerOf(state); peer != (Peer{}) {
			t.Errorf("got %+v", peer)
		}
	}
}

func TestBrokenCredentialsAreAnError(t *testing.T) {
	keyless := must(must(NewAuthority("uid")).Issue(Peer{Role: Operator}))
	keyless.Key = keyless.Key[:8]
	for _, credentials := range []Credentials{{}, keyless} {
		if _, err := credentials.ClientTLS(); err == nil {
			t.Errorf("%+v is accepted", credentials)
		}
	}
}

func TestASecretBelongsToOneJobAndPurpose(t *testing.T) {
	job, other := must(NewAuthority("uid")), must(NewAuthority("uid"))
	secret, restored := job.Secret("pact"), Authority{Key: job.Key}
	if secret != restored.Secret("pact") || secret == job.Secret("other") || secret == other.Secret("pact") {
		t.Error("a secret is not a function of exactly its authority and purpose")
	}
}
