package jinja

import (
	"errors"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/tutti-ops/tutti/internal/python"
	"github.com/tutti-ops/tutti/value"
)

func yamlFilters() table {
	return table{
		// Unfurl's to_yaml ignores its arguments.
		"to_yaml": onText("* **", func(c *call) val {
			w := yamlWriter{step: 2, width: 80, quoted: yaml12NonString}
			return verbatimTag.on(c.string(w.document(c.subject)))
		}),
		"to_nice_yaml": onText("indent? **", niceYAML),
		"from_yaml": onData("", func(c *call) val {
			if c.subject.Kind() != value.KindString {
				return c.subject
			}
			documents := c.readYAML(c.subjectText())
			if len(documents) > 1 {
				panic(failf("the YAML has several documents").withHint("use from_yaml_all"))
			}
			first, _ := python.Item(documents, 0)
			return first
		}),
		"from_yaml_all": onData("", func(c *call) val {
			if c.subject.Kind() != value.KindString {
				return c.subject
			}
			return c.list(c.readYAML(c.subjectText()))
		}),
	}
}

func niceYAML(c *call) val {
	w := yamlWriter{step: c.intOr(0, 4), width: 80, quoted: yaml11NonString, ansible: true}
	if w.step < 2 || w.step > 9 {
		w.step = 2
	}
	options, v := c.options.Value(), c.subject
	if width := options.Get("width"); !width.IsNull() {
		w.width = int(min(toFloat(width), maxText))
	}
	if sortKeys, given := c.options.Get("sort_keys"); !given || sortKeys.Truthy() {
		v = c.withSortedKeys(v)
	}
	text := w.document(v)
	if options.Get("explicit_start").Truthy() {
		text = "---\n" + text
	}
	return verbatimTag.on(c.string(text))
}

func (r *renderer) readYAML(text string) (documents []val) {
	r.parsing(text)
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents
		} else if err != nil {
			panic(failf("the text is not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: ")))
		}
		documents = append(documents, r.fromYAML(document.Content[0], 0))
	}
}

func (r *renderer) fromYAML(node *yaml.Node, depth int) val {
	if r.step(callSteps + len(node.Value)/bytesPerStep); depth > maxNesting {
		panic(failf("the YAML contains itself, or is nested more than %d deep", maxNesting))
	}
	switch node.Kind {
	case yaml.AliasNode:
		return r.fromYAML(node.Alias, depth+1)
	case yaml.SequenceNode:
		items := make([]val, len(node.Content))
		for i, item := range node.Content {
			items[i] = r.fromYAML(item, depth+1)
		}
		return r.list(items)
	case yaml.MappingNode:
		return r.mapFromYAML(node.Content, depth+1)
	}
	if node.Style&^yaml.TaggedStyle != 0 || node.Style == yaml.TaggedStyle && node.Tag == "!!str" {
		return value.String(node.Value)
	}
	r.step(len(node.Value))
	return resolveYAML11(node.Value)
}

func (r *renderer) mapFromYAML(nodes []*yaml.Node, depth int) val {
	var merged []val
	own := value.NewMap(len(nodes) / 2)
	for i := 0; i+1 < len(nodes); i += 2 {
		v := r.fromYAML(nodes[i+1], depth)
		if nodes[i].Tag == "!!merge" {
			merged = r.flatten(merged, value.List(v), 1, false)
		} else {
			own.SetKey(r.key(r.fromYAML(nodes[i], depth)), v)
		}
	}
	if merged == nil {
		return r.dict(own)
	}
	weakestFirst := append(sliced(merged, [3]val{2: value.Int(-1)}), own.Value())
	return combiner{renderer: r, listMerge: "replace"}.maps(weakestFirst...)
}

// The plain scalars that are not strings. Ansible reads and writes YAML 1.1,
// and Unfurl writes YAML 1.2.
const (
	yamlNull    = `~|null|Null|NULL|`
	yamlSpecial = `[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)`
	yamlOther   = `\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?[Tt ]+\d\d?:\d\d:\d\d.*|<<|=`
	yaml11True  = `true|True|TRUE|yes|Yes|YES|on|On|ON`
	yaml11False = `false|False|FALSE|no|No|NO|off|Off|OFF`
	yaml11Int   = `[-+]?(?:0b[01_]+|0[0-7_]*|[1-9][\d_]*|0x[\da-fA-F_]+)`
	yaml11Float = `(?:[-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)(?:[eE][-+]\d+)?`
	yaml11Clock = `[-+]?[1-9][\d_]*(?::[0-5]?\d)+`
	yaml12      = `true|True|TRUE|false|False|FALSE|[-+]?(?:0b[01_]+|0o[0-7_]+|0x[\da-fA-F_]+|` +
		`(?:\d[\d_]*\.?[\d_]*|\.[\d_]+)(?:[eE][-+]?\d+)?)`
)

// anyOf matches the whole of any alternative, each as a group.
func anyOf(alternatives ...string) *regexp.Regexp {
	return regexp.MustCompile(`^(?:(` + strings.Join(alternatives, `)|(`) + `))$`)
}

var (
	yaml11NonString = anyOf(yamlNull, yaml11True, yaml11False, yaml11Int, yaml11Float, yamlSpecial, yaml11Clock, yamlOther)
	yaml12NonString = anyOf(yamlNull, yaml12, yamlSpecial, yamlOther)
)

func resolveYAML11(text string) val {
	const null, yes, no, integer, float, special, clock = 1, 2, 3, 4, 5, 6, 7
	m := yaml11NonString.FindStringSubmatch(text)
	digits := strings.ReplaceAll(text, "_", "")
	switch {
	case m == nil:
	case m[null] == text:
		return value.Null
	case m[yes] != "" || m[no] != "":
		return value.Bool(m[yes] != "")
	case m[integer] != "":
		if i, err := strconv.ParseInt(digits, 0, 64); err == nil {
			return value.Int(i)
		}
	case m[float] != "":
		f, _ := python.Float(value.String(digits))
		return value.Float(f)
	case m[special] != "":
		f, _ := python.Float(value.String(strings.Replace(text, ".", "", 1)))
		return value.Float(f)
	case m[clock] != "":
		return sexagesimal(digits)
	}
	return value.String(text)
}

// sexagesimal reads a number in base 60, such as 1:30.
func sexagesimal(text string) val {
	total := 0.0
	for part := range strings.SplitSeq(text, ":") {
		f, _ := python.Float(value.String(part))
		total = total*60 + math.Abs(f)
	}
	if text[0] == '-' {
		total = -total
	}
	return floatToInt(total)
}
