package project

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tutti-ops/tutti/diag"
	"github.com/tutti-ops/tutti/value"
)

// Settings are the locals or the secrets of an environment.
type Settings struct {
	// Values holds them by name, unevaluated.
	Values *value.Map
	// Schema holds a JSON schema for each name that has one.
	Schema value.Value
	// Partial says that a sealed plan does not know them all.
	Partial bool

	kind value.WaitKind
}

func newSettings(section value.Value, kind value.WaitKind, partial bool) Settings {
	values := section.Map().Clone()
	values.Delete("schema")
	return Settings{Values: values, Schema: section.Get("schema"), Partial: partial, kind: kind}
}

// Get returns the unevaluated value of a name, or its schema's default. A
// secret is sensitive. To a sealed plan every secret is unknown, and so is a
// local that only a skipped file could define.
func (s Settings) Get(name string) (raw value.Value, found bool) {
	raw, found = s.Values.Get(name)
	if !found && !s.Values.Has("default") {
		raw, found = s.Schema.Get(name).Map().Get("default")
	}
	switch {
	case s.Partial && (!found || s.kind == value.WaitSecret):
		return value.Unknown(value.Wait{Kind: s.kind, Name: name}), true
	case found:
		return s.mark(raw), true
	}
	return value.Null, false
}

// Default returns the expression that gives a value to any other name, which
// it reads as the variable "key".
func (s Settings) Default() (raw value.Value, found bool) {
	raw, found = s.Values.Get("default")
	return s.mark(raw), found
}

func (s Settings) mark(v value.Value) value.Value {
	if s.kind == value.WaitSecret {
		return asSecret(v)
	}
	return v
}

// Check returns a diagnostic if the evaluated value of a name does not fit its
// schema. The message never shows the value.
func (s Settings) Check(name string, v value.Value) error {
	return checkJSONSchema(s.Schema.Get(name), fmt.Sprintf("the %s %q", s.kind, name), v)
}

func checkJSONSchema(schema value.Value, subject string, v value.Value) error {
	if schema.IsNull() || v.DeepMarks().Unknown() {
		return nil
	}
	compiled, err := compileJSONSchema(schema)
	if err != nil {
		return diag.Errorf(schema.Pos(), "the schema of %s is not valid: %v", subject, err)
	}
	instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(v.Plain().JSON()))
	if err != nil {
		return diag.Errorf(schema.Pos(), "%s is not JSON data", subject)
	}
	failure, failed := errors.AsType[*jsonschema.ValidationError](compiled.Validate(instance))
	if !failed {
		return nil
	}
	for len(failure.Causes) > 0 {
		failure = failure.Causes[0]
	}
	return diag.Errorf(schema.Pos(), "%s does not fit the %q of its schema", subject, strings.Join(failure.ErrorKind.KeywordPath(), "/"))
}

func compileJSONSchema(schema value.Value) (*jsonschema.Schema, error) {
	const name = "urn:schema"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema.JSON()))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // "$ref" may read no file
	if err := compiler.AddResource(name, document); err != nil {
		return nil, err
	}
	return compiler.Compile(name)
}
