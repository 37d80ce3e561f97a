package shell

import (
	"context"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/tutti-ops/tutti/configurator"
)

// script is a file of the repository that a command runs.
type script struct {
	word, name string
}

var (
	interpreter = regexp.MustCompile(`^(.*/)?(\.|source|(ba|da|z|k)?sh|python[\d.]*|node|ruby|perl|exec|sudo)$`)
	separator   = regexp.MustCompile(`[;&|\n()]+`)
)

// findScripts makes the task's digest cover each script that the command runs,
// directly or through an interpreter.
func (c *command) findScripts(t *configurator.Task) error {
	dir, inRepository := t.NameOf(".", c.dir)
	if !inRepository {
		return nil
	}
	simple := [][]string{c.words}
	if !c.isList {
		simple = nil
		for _, part := range separator.Split(c.words[0], -1) {
			simple = append(simple, strings.Fields(part))
		}
	}
	for _, words := range simple {
		word := programOf(words)
		// A bare word is a program on the PATH, unless it looks like a file.
		if !strings.ContainsAny(word, "/.") || strings.ContainsAny(word, "$`*") {
			continue
		}
		if name, ok := existingFile(t, word, dir, t.SourceDir()); ok {
			c.scripts = append(c.scripts, script{word, name})
			if err := t.Cover(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// programOf returns the word that names what a simple command runs.
func programOf(words []string) string {
	for n, word := range words {
		isPrefix := interpreter.MatchString(word) || strings.Contains(word, "=") || n > 0 && strings.HasPrefix(word, "-")
		if !isPrefix {
			return strings.Trim(word, `"'`)
		}
	}
	return ""
}

func existingFile(t *configurator.Task, word string, dirs ...string) (string, bool) {
	for _, dir := range dirs {
		if name, ok := t.NameOf(dir, word); ok {
			if info, err := fs.Stat(t.Files(), name); err == nil && info.Mode().IsRegular() {
				return name, true
			}
		}
	}
	return "", false
}

// locateScripts gives the full path of each script that would not be found as
// it is written: one beside its definition, in a package or in an older commit.
func (c *command) locateScripts(ctx context.Context, t *configurator.Task) error {
	for _, s := range c.scripts {
		onDisk, err := t.OnDisk(ctx, s.name)
		if err != nil {
			return err
		}
		if strings.Contains(s.word, "/") && (onDisk == s.word || onDisk == path.Join(c.dir, s.word)) {
			continue
		}
		for n, word := range c.words {
			if c.isList && word == s.word {
				c.words[n] = onDisk
			} else if !c.isList {
				asWord := regexp.MustCompile(`(^|[\s;&|(])["']?` + regexp.QuoteMeta(s.word) + `["']?($|[\s;&|)])`)
				c.words[n] = asWord.ReplaceAllString(word, "${1}"+strings.ReplaceAll(Quote(onDisk), "$", "$$")+"${2}")
			}
		}
	}
	return nil
}
