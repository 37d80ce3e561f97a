// Package examples holds the projects that tutti's commands can make a copy of.
package examples

import "embed"

// StaticSite has the folder "static-site", the project of `tutti demo`.
//
//go:embed all:static-site
var StaticSite embed.FS
