package eval

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tutti-ops/tutti/value"
)

// noLoader keeps a schema's $ref from reading files or the network.
type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("a schema may refer only to itself")
}

func validateJSON(arg value.Value, _ *value.Map) (value.Value, error) {
	if err := wantItems(arg, 2, "[VALUE, SCHEMA]"); err != nil {
		return value.Null, err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(arg.Items()[0].JSON()))
	if err != nil {
		return value.Null, err
	}
	schema, err := compileSchema(arg.Items()[1])
	if err != nil {
		return value.Null, fmt.Errorf("the schema is not valid: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return value.Bool(schema.Validate(document) == nil), nil
}

func compileSchema(schema value.Value) (*jsonschema.Schema, error) {
	const name = "tutti:///schema.json"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema.JSON()))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	compiler.UseLoader(noLoader{})
	if err := compiler.AddResource(name, document); err != nil {
		return nil, err
	}
	return compiler.Compile(name)
}
