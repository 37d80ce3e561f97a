package terraform

import (
	"slices"

	"github.com/tutti-ops/tutti/configurator"
	"github.com/tutti-ops/tutti/configurator/internal/leaf"
	"github.com/tutti-ops/tutti/value"
)

// secretNames are attributes that providers often fail to call sensitive.
var secretNames = []string{"access_token", "key_material", "password", "private_key", "server_ca_cert"}

// secrets are the texts in a state that are sensitive. They go by value, since
// providers copy a secret into attributes that they do not mark.
type secrets map[string]bool

func (s secrets) add(v value.Value) {
	leaf.Replace(v, func(_ string, scalar value.Value) value.Value {
		if scalar.Truthy() && scalar.Kind() != value.KindBool {
			s[scalar.Text()] = true
		}
		return scalar
	})
}

// addRecorded adds what the state itself calls sensitive, but for public outputs.
func (s secrets) addRecorded(state value.Value, public []string) {
	for name, output := range state.Get("outputs").Map().All() {
		if !slices.Contains(public, name) && output.Get("sensitive").Truthy() {
			s.add(output.Get("value"))
		}
	}
	for _, resource := range state.Get("resources").Items() {
		for _, instance := range resource.Get("instances").Items() {
			for _, steps := range instance.Get("sensitive_attributes").Items() {
				s.add(follow(instance.Get("attributes"), steps.Items()))
			}
		}
	}
}

// follow returns the attribute at a path, as a state writes both.
func follow(v value.Value, steps []value.Value) value.Value {
	for _, step := range steps {
		key := untyped(step.Get("value"))
		if n, ok := key.AsInt(); ok && n >= 0 && int(n) < len(untyped(v).Items()) {
			v = untyped(v).Items()[n]
		} else {
			v = untyped(v).Get(key.Text())
		}
	}
	return untyped(v)
}

// isTyped reports whether v is a value together with its type, as a state holds
// an attribute that may have any.
func isTyped(v value.Value) bool {
	return v.Map().Len() == 2 && v.Map().Has("value") && v.Map().Has("type")
}

func untyped(v value.Value) value.Value {
	if isTyped(v) {
		return v.Get("value")
	}
	return v
}

// addShown adds what "show -json" calls sensitive in a module.
func (s secrets) addShown(module value.Value) {
	for _, resource := range module.Get("resources").Items() {
		s.addFlagged(resource.Get("values"), resource.Get("sensitive_values"))
	}
	for _, child := range module.Get("child_modules").Items() {
		s.addShown(child)
	}
}

func (s secrets) addFlagged(v, flags value.Value) {
	if flag, _ := flags.AsBool(); flag {
		s.add(v)
	}
	for name, flag := range flags.Map().All() {
		s.addFlagged(v.Get(name), flag)
	}
	for n, flag := range flags.Items() {
		if n < len(v.Items()) {
			s.addFlagged(v.Items()[n], flag)
		}
	}
}

// mark marks the secrets among a state's outputs and attributes, the job's own too.
// Of the public outputs that the root module has made sensitive, Unfurl takes
// the strings for secrets, and so must we.
func (s secrets) mark(t *configurator.Task, state value.Value, public []string) value.Value {
	markLeaf := func(name string, scalar value.Value) value.Value {
		if scalar.Truthy() && (s[scalar.Text()] || slices.Contains(secretNames, name) || t.Printed(scalar.Text()).IsSensitive()) {
			return scalar.AsSensitive()
		}
		return scalar
	}
	state = update(state, "outputs", func(outputs value.Value) value.Value {
		for name, output := range outputs.Map().All() {
			marked := leaf.Replace(output.Get("value"), markLeaf)
			isOpen := slices.Contains(public, name) && marked.Kind() != value.KindString
			if output.Get("sensitive").Truthy() && !isOpen || slices.Contains(secretNames, name) {
				marked = output.Get("value").AsSensitive()
			}
			outputs = with(outputs, name, with(output, "value", marked))
		}
		return outputs
	})
	return update(state, "resources", each(func(resource value.Value) value.Value {
		return update(resource, "instances", each(func(instance value.Value) value.Value {
			return update(instance, "attributes", func(v value.Value) value.Value { return leaf.Replace(v, markLeaf) })
		}))
	}))
}

func with(m value.Value, key string, v value.Value) value.Value {
	return m.Map().Clone().Set(key, v).Value()
}

// update replaces an entry of a map, if it has it.
func update(m value.Value, key string, change func(value.Value) value.Value) value.Value {
	if m.Get(key).IsNull() {
		return m
	}
	return with(m, key, change(m.Get(key)))
}

// each makes a change of an item one of a list.
func each(change func(value.Value) value.Value) func(value.Value) value.Value {
	return func(list value.Value) value.Value {
		items := make([]value.Value, len(list.Items()))
		for n, item := range list.Items() {
			items[n] = change(item.WithMarks(list.Marks()))
		}
		return value.List(items...)
	}
}
