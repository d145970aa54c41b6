package harness

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// line is a party's connections, which can be cut.
type line struct {
	mu    sync.Mutex
	down  bool
	conns []net.Conn
}

func (l *line) dial(ctx context.Context, network, address string) (net.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down {
		return nil, errors.New("the network is down")
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		l.conns = append(l.conns, conn)
	}
	return conn, err
}

// set takes the line down, which drops its connections and refuses new ones, or brings it up.
func (l *line) set(down bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down = down; down {
		for _, conn := range l.conns {
			_ = conn.Close()
		}
		l.conns = nil
	}
}

// endpoint is the pod behind a Service.
type endpoint struct {
	service types.NamespacedName
	address string
	control *Control
}

// Dial reaches a pod by its Service's name and port, over loopback. It reaches nothing else.
func (c *Cluster) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	found, ok := c.services.Load(host)
	if !ok {
		return nil, fmt.Errorf("no pod is behind %s", address)
	}
	pod := found.(*endpoint)
	if err := c.objects.Get(ctx, pod.service, new(corev1.Service)); err != nil {
		return nil, err
	}
	return pod.control.line.dial(ctx, network, pod.address)
}
