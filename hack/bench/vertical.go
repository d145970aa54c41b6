//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/fedauction/fedauction/internal/learn/dataset"
	"github.com/fedauction/fedauction/workers/vertical"
)

// vertical sets the CPU time of all roles, key generation included, against what the usual protocol
// (Hardy et al. 2017) would take at GMP's rates: each round, one encryption for each row and table
// and one scalar product for each cell.
func (b *bench) vertical(ctx context.Context) error {
	rates, err := b.gmp(ctx, 2048)
	if err != nil {
		return err
	}
	const data = "config/samples/vertical/data/"
	owner, err := dataset.LoadOwner(ctx, dataset.Source{Path: data + "owner.csv", Label: "diagnosis"}, "id")
	if err != nil {
		return err
	}
	lab, err := dataset.LoadParty(ctx, dataset.Source{Path: data + "lab-3.csv"}, "id")
	if err != nil {
		return err
	}
	session := vertical.Session{
		Job: "bench", Parties: []vertical.Party{{Name: "lab"}}, FirstRound: 1, LastRound: 30, Final: true,
		LearningRate: 0.15, Seed: 1, TestFraction: 0.2,
	}
	for _, tables := range [][2]*dataset.Keyed{{owner, lab}, {randomTable(20000, 50, true), randomTable(20000, 50, false)}} {
		start := cpuTime()
		keys, err := vertical.GenerateKeys()
		if err != nil {
			return err
		}
		result, err := vertical.RunInMemory(ctx, session, keys, map[string]*dataset.Keyed{vertical.Owner: tables[0], "lab": tables[1]}, nil)
		if err != nil {
			return err
		}
		ours, columns := (cpuTime() - start).Seconds(), len(result.Model.Columns)
		usual := float64(session.LastRound*result.Rows.Train) * (2/rates["encrypt"] + float64(columns)/rates["multiply_32bit"])
		report(fmt.Sprintf("Vertical, 30 rounds, %d rows × %d columns", len(tables[0].IDs), columns), ours, usual, "CPU s", usual/ours, 50)
	}
	return nil
}

func randomTable(rows, columns int, labelled bool) *dataset.Keyed {
	table := new(dataset.Keyed)
	for column := range columns {
		table.Columns = append(table.Columns, fmt.Sprint("c", column))
	}
	for row := range rows {
		table.IDs = append(table.IDs, fmt.Sprint(row))
		for range columns {
			table.Values = append(table.Values, float32(rand.NormFloat64()))
		}
		if labelled {
			table.Classes, table.Labels = []string{"no", "yes"}, append(table.Labels, rand.Int32N(2))
		}
	}
	return table
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
