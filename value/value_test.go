package value

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestTextIsPythons(t *testing.T) {
	for want, v := range map[string]Value{
		"None":                      Null,
		"[True, 2.0, 1e+16, 1e-05]": From([]any{true, 2.0, 1e16, 0.00001}),
		`{'a': "it's", 1: 'x\n'}`:   NewMap(2).Set("a", String("it's")).SetKey(Int(1), String("x\n")).Value(),
		`b'\xff'`:                   Bytes([]byte{0xff}),
	} {
		if got := v.Text(); got != want {
			t.Errorf("Text() = %s, want %s", got, want)
		}
	}
}

func TestPrintingAndEncodingRedact(t *testing.T) {
	v := From(map[string]any{"user": "ann", "password": String("hunter2").AsSensitive()})
	encoded, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{fmt.Sprint(v), string(encoded)} {
		if strings.Contains(text, "hunter2") || !strings.Contains(text, "ann") {
			t.Errorf("got %s, want the user alone", text)
		}
	}
}

func TestGetCarriesMarks(t *testing.T) {
	if got := From(map[string]any{"a": 1}).AsSensitive().Get("a"); !got.IsSensitive() {
		t.Error("an entry of a sensitive map is not sensitive")
	}
	list := List(Int(1), Unknown(Wait{WaitSecret, "token"}))
	if list.IsUnknown() || !list.DeepMarks().Secret() || list.Items()[1].Text() != "(secret token)" {
		t.Errorf("list = %v with marks %v", list, list.DeepMarks())
	}
}

func TestMapKeepsOrderAtAnySize(t *testing.T) {
	m := NewMap(0)
	for i := 30; i > 0; i-- {
		m.Set(fmt.Sprint(i), Int(i))
	}
	clone := m.Clone()
	clone.Delete("30")
	clone.Set("7", Null)
	if got, _ := m.Get("7"); !Equal(got, Int(7)) || m.Keys()[0] != "30" {
		t.Errorf("the original changed: %v", m.Value())
	}
	if got, _ := clone.Get("1"); !Equal(got, Int(1)) || clone.Keys()[0] != "29" || clone.Len() != 29 {
		t.Errorf("clone = %v", clone.Value())
	}
}

func TestJSONRoundTrip(t *testing.T) {
	const text = `{"z":[1,2.0,"<é>",null,true],"a":{}}`
	v, err := ParseJSON([]byte(text))
	if err != nil || string(v.JSON()) != text {
		t.Errorf("got %s, %v", v.JSON(), err)
	}
	for _, bad := range []string{"", "{", `{"a"}`, `{"a":}`, "1 2", strings.Repeat("[", 1000)} {
		if _, err := ParseJSON([]byte(bad)); err == nil {
			t.Errorf("ParseJSON(%.10q) succeeded", bad)
		}
	}
}

func TestDeepMarksNameEachWaitOnceAndInOrder(t *testing.T) {
	for _, count := range []int{1, 3, 100_000} {
		var items []Value
		var want []Wait
		for i := range count {
			want = append(want, Wait{WaitEnv, strconv.Itoa(i)})
			items = append(items, Unknown(want[i], want[i/2]))
		}
		if got := UnknownBy(List(items...).DeepMarks()).Marks().Waits; !slices.Equal(got, want) {
			t.Errorf("%d unknowns have %d waits, or in another order", count, len(got))
		}
	}
}
