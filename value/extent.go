package value

// Extent returns how many values v is once written out, and how many bytes their
// texts have. Keys count, and so does each thing that an unknown value waits for.
func (v Value) Extent() (values, bytes int) { return extent(&v) }

func extent(v *Value) (values, bytes int) {
	if values = 1; v.extra != nil {
		values += len(v.extra.marks.Waits)
	}
	switch data := v.data.(type) {
	case string:
		bytes = len(data)
	case []byte:
		bytes = len(data)
	case []Value:
		for i := range data {
			n, size := extent(&data[i])
			values, bytes = values+n, bytes+size
		}
	case *Map:
		for i := range data.entries {
			e := &data.entries[i]
			key, _ := e.Key.data.(string)
			n, size := extent(&e.Value)
			values, bytes = values+1+n, bytes+len(key)+size
		}
	}
	return values, bytes
}
