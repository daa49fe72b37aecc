package exec

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/gotrident/go-trident/drpc"
)

// A reply is the step that writes a DRPC function's last rows as a JSON array of arrays.
type reply struct {
	text    bytes.Buffer
	encoder *json.Encoder
}

func (r *reply) begin() {
	if r.encoder == nil {
		r.encoder = json.NewEncoder(&r.text)
		r.encoder.SetEscapeHTML(false)
	}
	r.text.Reset()
	r.text.WriteByte('[')
}

func (r *reply) push(c chunk) error {
	for row := range c.rows {
		values := make([]any, len(c.columns))
		for i, column := range c.columns {
			if !column.IsNull(row) {
				values[i] = column.Value(row).Addr().Interface()
			}
		}
		if r.text.Len() > 1 {
			r.text.WriteByte(',')
		}
		if err := r.encoder.Encode(values); err != nil {
			return fmt.Errorf("the reply has no JSON form: %w", err)
		}
		r.text.Truncate(r.text.Len() - len("\n"))
		if r.text.Len()+len("]") > drpc.MaxResult {
			return fmt.Errorf("the result passes the limit of %d bytes; ask for less in one call, or project fewer fields", drpc.MaxResult)
		}
	}
	return nil
}

func (r *reply) end() string {
	r.text.WriteByte(']')
	return r.text.String()
}
