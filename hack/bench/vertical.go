//go:build linux

package main

import "context"

func (b *bench) vertical(context.Context) error { return nil }
