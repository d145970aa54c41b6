// Command fedauction is the CLI, the operator, the aggregator and the worker.
package main

import (
	"os"

	"github.com/fedauction/fedauction/internal/cli"
)

func main() { os.Exit(cli.Main()) }
