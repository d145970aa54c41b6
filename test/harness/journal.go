package harness

import (
	"log/slog"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
)

// journal holds what the operator, the pods and the stand-ins log.
type journal struct {
	logr.Logger
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) capture() {
	j.Logger = logr.FromSlogHandler(slog.NewTextHandler(j, nil))
	logf.SetLogger(j.Logger)
	klog.SetLogger(j.Logger)
}

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(line)
}

// Log returns the lines logged so far that mention something.
func (c *Cluster) Log(about string) (lines []string) {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	for line := range strings.Lines(c.log.text.String()) {
		if strings.Contains(line, about) {
			lines = append(lines, line)
		}
	}
	return lines
}
