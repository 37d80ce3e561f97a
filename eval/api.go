package eval

import (
	"errors"

	"github.com/tutti-ops/tutti/diag"
	"github.com/tutti-ops/tutti/value"
)

var errPending = errors.New("eval: not implemented yet")

// Resolve evaluates every expression and template inside raw. Results are not
// evaluated again. A constant comes back as it is, without a copy.
func (s *Scope) Resolve(raw value.Value) (value.Value, error) {
	if IsConstant(raw) {
		return raw, nil
	}
	return value.Null, errPending
}

// Query runs one path expression: no match is null, one is the value, more are a list.
func (s *Scope) Query(path string) (value.Value, error) { return value.Null, errPending }

// Matches evaluates what may stand after "eval" (a path, a template or a
// function), or a whole expression, and returns each match.
func (s *Scope) Matches(expr value.Value) ([]value.Value, error) { return nil, errPending }

// Lazy returns a view of a raw map that evaluates each entry when it is first read.
func (s *Scope) Lazy(raw value.Value) value.Mapping { return nil }

// Path returns a path object, as abspath does, for a path in [World.FS] or an absolute one.
func (w *World) Path(name string) value.Value { return value.Null }

// Abs returns the absolute form of a path in [World.FS].
func (w *World) Abs(name string) string { return name }

// IsConstant reports, without allocating, whether raw holds no expression or template.
func IsConstant(raw value.Value) bool { return raw.Kind() < value.KindString }

// IsExpression reports whether raw itself is an expression: a map with "eval"
// or "ref", or a call that needs neither.
func IsExpression(raw value.Value) bool { return false }

// IsTemplate reports whether raw is a string that holds Jinja.
func IsTemplate(raw value.Value) bool { return false }

// PythonError says that an expression needs Python. It unwraps to a diagnostic.
type PythonError struct {
	Pos      diag.Pos
	Function string
}

func (e *PythonError) Error() string { return e.Function + " needs Python" }

// FindPython returns the uses of Python in raw, without evaluating it.
func FindPython(raw value.Value) []*PythonError { return nil }

// Env is an ordered, immutable set of environment variables with their marks.
type Env struct{}

// NewEnv returns the variables of a list such as os.Environ gives.
func NewEnv(environ []string) *Env { return &Env{} }

// UnknownEnv returns the environment of a sealed plan, in which each variable
// that no rule declares or removes is unknown.
func UnknownEnv() *Env { return &Env{} }

// Get returns a variable's text.
func (e *Env) Get(name string) (value.Value, bool) { return value.Null, false }

// Apply returns e changed by a map of evaluated rules (NAME, +NAME, -*, ^PATH ...), in order.
func (e *Env) Apply(rules value.Value) (*Env, error) { return e, errPending }

// Vars returns the variables whose names are known, with their marks.
func (e *Env) Vars() *value.Map { return nil }

// Declared returns those of [Env.Vars] that a rule gave a value.
func (e *Env) Declared() *value.Map { return nil }

// Environ returns the variables as NAME=value, for a process. It reveals sensitive values.
func (e *Env) Environ() []string { return nil }

// Scalar is a number with a unit, such as 512 MiB. It is a [value.Stored].
type Scalar struct{}

// ParseScalar reads a size, time, frequency or bitrate.
func ParseScalar(text string) (Scalar, error) { return Scalar{}, errPending }

// ParseScalarOf reads a scalar of one TOSCA type, such as "scalar-unit.size".
func ParseScalarOf(toscaType, text string) (Scalar, error) { return Scalar{}, errPending }

// Type returns the TOSCA type, such as "scalar-unit.size".
func (Scalar) Type() string { return "" }

// Base returns the quantity in bytes, seconds, hertz or bits per second.
func (Scalar) Base() float64 { return 0 }

// Attr implements [value.Object].
func (Scalar) Attr(string) (value.Value, bool, error) { return value.Null, false, nil }

// Plain implements [value.Object].
func (Scalar) Plain() value.Value { return value.Null }

// Stored implements [value.Stored].
func (Scalar) Stored() value.Value { return value.Null }

// ContainerImage is the name of an image, in its parts. It is a [value.Digested].
type ContainerImage struct {
	Name, Tag, Digest, RegistryHost  string
	Username, Password, SourceDigest value.Value
}

// ParseContainerImage splits "registry/name:tag"; ok is false if there is no name.
func ParseContainerImage(text string) (image *ContainerImage, ok bool) { return nil, false }

// Attr implements [value.Object].
func (*ContainerImage) Attr(string) (value.Value, bool, error) { return value.Null, false, nil }

// Plain implements [value.Object].
func (*ContainerImage) Plain() value.Value { return value.Null }
