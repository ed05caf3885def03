package oncely

import (
	"database/sql/driver"
	"encoding/json"
	"strconv"
)

// An ID is a Snowflake ID or a ticket. It is a bigint in SQL. In JSON it is a string, because
// JavaScript rounds numbers above 2^53.
type ID int64

// ParseID reads an ID from its decimal digits.
func ParseID(text string) (ID, error) {
	number, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, newError(CodeInvalidID, "%.40q is no ID; give only digits, for a number below 2^63", text)
	}
	return ID(number), nil
}

// String returns the decimal digits.
func (id ID) String() string { return strconv.FormatInt(int64(id), 10) }

// MarshalText makes an ID a string in JSON, both as a value and as a map's key.
func (id ID) MarshalText() ([]byte, error) { return strconv.AppendInt(nil, int64(id), 10), nil }

// UnmarshalText reads what ParseID reads. After an error the ID is unchanged.
func (id *ID) UnmarshalText(text []byte) error {
	parsed, err := ParseID(string(text))
	if err == nil {
		*id = parsed
	}
	return err
}

// UnmarshalJSON reads a string of digits, or a number with no fraction and no exponent.
// A null leaves the ID unchanged.
func (id *ID) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	var text string
	if json.Unmarshal(data, &text) == nil {
		data = []byte(text)
	}
	return id.UnmarshalText(data)
}

// Value implements driver.Valuer.
func (id ID) Value() (driver.Value, error) { return int64(id), nil }

// Scan implements sql.Scanner, for a column of integers or of digits.
func (id *ID) Scan(value any) error {
	switch value := value.(type) {
	case int64:
		if value < 0 {
			return newError(CodeInvalidID, "%d is no ID, because it is negative", value)
		}
		*id = ID(value)
		return nil
	case []byte:
		return id.UnmarshalText(value)
	case string:
		return id.UnmarshalText([]byte(value))
	case nil:
		return newError(CodeInvalidID, "NULL is no ID; declare the variable as *oncely.ID")
	}
	return newError(CodeInvalidID, "a %T cannot hold an ID exactly; use a bigint column", value)
}

const maxBatch = 1_000_000

// batch calls next count times.
func batch(count int, next func() (ID, error)) (ids []ID, err error) {
	if count < 0 || count > maxBatch {
		return nil, newError(CodeInvalidArgument, "a batch has 0 to %d IDs, not %d", maxBatch, count)
	}
	ids = make([]ID, count)
	for i := range ids {
		if ids[i], err = next(); err != nil {
			return nil, err
		}
	}
	return ids, nil
}
