// Package integration tests the operator against a real API server, as its users see it.
package integration

import (
	"os"
	"testing"

	"github.com/fedauction/fedauction/test/harness"
)

var cluster *harness.Cluster

func TestMain(m *testing.M) { os.Exit(harness.Main(m, &cluster)) }
