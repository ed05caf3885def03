package oncely

import (
	"encoding/json"
	"testing"
	"time"
)

const knownTypeID = "user_01kdvdna00fay828t5cy4tqkff"

func TestATypeIDIsItsTextInJSONAlsoAsAKey(t *testing.T) {
	const text = `{"00000000000000000000000000":"` + knownTypeID + `"}`
	var read map[TypeID]TypeID
	wantCode(t, json.Unmarshal([]byte(text), &read), "none")
	id := read[TypeID{}]
	if made, ok := id.Time(); !ok || made != time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC) {
		t.Error(made, ok)
	}
	if written, err := json.Marshal(read); string(written) != text {
		t.Error(string(written), err)
	}
	wantCode(t, json.Unmarshal([]byte(`null`), &id), "none")
	wantCode(t, json.Unmarshal([]byte(`"order_1"`), &id), "invalid_id")
	if id.String() != knownTypeID {
		t.Errorf("null or an error changed it to %s", id)
	}
}

func TestATypeIDIsItsTextInSQL(t *testing.T) {
	for _, value := range []any{knownTypeID, []byte(knownTypeID)} {
		var id TypeID
		wantCode(t, id.Scan(value), "none")
		if stored, err := id.Value(); err != nil || stored != knownTypeID {
			t.Errorf("a %T gave %v and %v", value, stored, err)
		}
	}
	for _, value := range []any{nil, int64(1), "", "019b76da-a800-7abc-8123-456789abcdef"} {
		wantCode(t, new(TypeID).Scan(value), "invalid_id")
	}
}
