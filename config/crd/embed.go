// Package crd embeds the generated CustomResourceDefinitions, so that a local run validates
// manifests with the API server's own schemas.
package crd

import "embed"

// Bases holds one YAML file per kind, under bases/.
//
//go:embed bases/*.yaml
var Bases embed.FS
