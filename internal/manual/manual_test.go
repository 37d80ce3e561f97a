// Package manual_test checks the README and docs/ against the product.
package manual_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tutti-ops/tutti/gitops/config"
	"github.com/tutti-ops/tutti/internal/testenv"
	"github.com/tutti-ops/tutti/yamldoc"
)

var (
	fenced  = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```")
	inline  = regexp.MustCompile("`[^`\n]+`")
	link    = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)`)
	sign    = regexp.MustCompile(`[^\w -]`)
	command = regexp.MustCompile("(?m)(?:^ *|`|&& )tutti ([a-z][a-z-]*(?: search| graph)?)([^`#&|\n]*)")
	option  = regexp.MustCompile(` (--[a-z][a-z-]*)`)
)

// pages returns each page's text by its path from the root, which it makes the working folder.
func pages(t *testing.T) map[string]string {
	t.Chdir(testenv.Root(t))
	texts := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		names, _ := filepath.Glob(pattern)
		for _, name := range names {
			data, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			texts[name] = string(data)
		}
	}
	if texts["README.md"] == "" {
		t.Fatal("there is no README")
	}
	return texts
}

func anchors(page string) (names []string) {
	for _, h := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		names = append(names, strings.ReplaceAll(sign.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	return names
}

func TestLinksLeadSomewhere(t *testing.T) {
	texts := pages(t)
	for name, text := range texts {
		if name != "README.md" && !strings.Contains(texts["README.md"], "("+name+")") {
			t.Errorf("the README has no link to %s", name)
		}
		for _, l := range link.FindAllStringSubmatch(inline.ReplaceAllString(fenced.ReplaceAllString(text, ""), "code"), -1) {
			target := name
			if l[1] != "" {
				target = filepath.Join(filepath.Dir(name), l[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", name, err)
			} else if l[2] != "" && !slices.Contains(anchors(texts[target]), l[2]) {
				t.Errorf("%s: %s has no heading for #%s", name, target, l[2])
			}
		}
	}
}

func TestYAMLExamplesAreRead(t *testing.T) {
	settings := 0
	for name, text := range pages(t) {
		for _, block := range fenced.FindAllStringSubmatch(text, -1) {
			example := block[2]
			var err error
			switch {
			case block[1] != "yaml":
			case strings.HasPrefix(example, "# .tutti.yaml\n"):
				settings++
				_, err = config.Parse([]byte(example))
			case name == "docs/configuration.md":
				_, err = config.ParsePolicy(name, []byte(example))
			default:
				_, err = yamldoc.Parse(name, []byte(example), nil)
			}
			if err != nil {
				t.Errorf("%s: %v in\n%s", name, err, example)
			}
		}
	}
	if settings == 0 {
		t.Error("found no example of .tutti.yaml")
	}
}

func TestTheCommandDoesAsTheManualSays(t *testing.T) {
	texts := pages(t)
	testenv.Program(t, "git")
	program := testenv.Build(t, "tutti", t.TempDir())

	t.Run("the demo prints the README's comment", func(t *testing.T) {
		t.Setenv("TMPDIR", t.TempDir())
		out, err := exec.Command(program, "demo").CombinedOutput()
		quoted := regexp.MustCompile(`(?m)^> (.+)`).FindAllStringSubmatch(texts["README.md"], -1)
		if err != nil || len(quoted) == 0 {
			t.Fatalf("%v; the README quotes %d lines\n%s", err, len(quoted), out)
		}
		for _, line := range quoted {
			if !strings.Contains(string(out), line[1]+"\n") {
				t.Errorf("the demo does not print %q", line[1])
			}
		}
	})

	t.Run("commands and flags exist", func(t *testing.T) {
		inComments := []string{"apply", "cancel", "unlock", "help"}
		helps := map[string]string{}
		for name, text := range texts {
			for _, c := range command.FindAllStringSubmatch(code(text), -1) {
				if slices.Contains(inComments, c[1]) || c[1] == "plan" && strings.Contains(c[2], "--live") {
					continue
				}
				if _, ok := helps[c[1]]; !ok {
					out, err := exec.Command(program, append(strings.Fields(c[1]), "--help")...).CombinedOutput()
					if helps[c[1]] = string(out); err != nil {
						t.Errorf("%s: tutti %s: %v\n%s", name, c[1], err, out)
					}
				}
				for _, o := range option.FindAllStringSubmatch(c[2], -1) {
					if !strings.Contains(helps[c[1]], o[1]) {
						t.Errorf("%s: tutti %s has no flag %s", name, c[1], o[1])
					}
				}
			}
		}
		if len(helps) == 0 {
			t.Error("found no command in the manual")
		}
	})
}

// code returns a page's shell examples and inline code, one to a line.
func code(page string) string {
	found := inline.FindAllString(fenced.ReplaceAllString(page, ""), -1)
	for _, block := range fenced.FindAllStringSubmatch(page, -1) {
		if block[1] == "sh" {
			found = append(found, block[2])
		}
	}
	return strings.Join(found, "\n")
}
