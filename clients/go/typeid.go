package oncely

import (
	"crypto/rand"
	"database/sql/driver"
	"encoding/binary"
	"strings"
	"time"

	"oncely/internal/clock"
)

// A TypeID is a prefix that names what the ID is for, and a UUID in base 32, such as
// user_01kdvdna00fay828t5cy4tqkff. It follows version 0.3 of the TypeID specification. It is its text
// in JSON and in SQL, and can be compared with ==. The zero value has no prefix and the nil UUID.
type TypeID struct {
	prefix string
	uuid   [16]byte
}

const (
	suffixLength = 26
	prefixRule   = "give a prefix of up to 63 of a to z and _, with a letter at each end"
)

// NewTypeID mints a TypeID from a UUIDv7, which holds the wall clock's millisecond and 74 random
// bits. The IDs of one millisecond are in no order. It needs no service. It fails only for a bad
// prefix, and panics if the system gives no randomness.
func NewTypeID(prefix string) (TypeID, error) {
	var uuid [16]byte
	binary.BigEndian.PutUint64(uuid[:], uint64(clock.Now().Wall.UnixMilli())<<16)
	if _, err := rand.Read(uuid[6:]); err != nil {
		panic("oncely: the system gives no randomness: " + err.Error())
	}
	uuid[6] = 0x70 | uuid[6]&0x0f // the version
	uuid[8] = 0x80 | uuid[8]&0x3f // the variant
	return TypeIDFromUUID(prefix, uuid)
}

// TypeIDFromUUID joins a prefix and a UUID of any version. A prefix has up to 63 of a to z and _,
// with a letter at each end. It may be empty.
func TypeIDFromUUID(prefix string, uuid [16]byte) (TypeID, error) {
	if !validPrefix(prefix) {
		return TypeID{}, newError(CodeInvalidArgument, "%.100q is no prefix of a TypeID; %s", prefix, prefixRule)
	}
	return TypeID{prefix, uuid}, nil
}

// ParseTypeID reads the one spelling that a TypeID has, which is in lower case. It takes any
// prefix, so check that the prefix is the one that you expect.
func ParseTypeID(text string) (TypeID, error) {
	refuse := func(fix string) (TypeID, error) {
		return TypeID{}, newError(CodeInvalidID, "%.100q is no TypeID; %s", text, fix)
	}
	gap := strings.LastIndexByte(text, '_')
	id, suffix := TypeID{prefix: text[:greater(gap, 0)]}, text[gap+1:]
	switch {
	case gap == 0:
		return refuse("give a prefix, or leave out the _")
	case !validPrefix(id.prefix):
		return refuse(prefixRule)
	case len(suffix) != suffixLength || strings.Trim(suffix, lowerDigits) != "":
		return refuse("end it with 26 digits and lower-case letters other than i, l, o and u")
	case suffix[0] > '7':
		return refuse("its last 26 characters must start with 0 to 7, to fit in 128 bits")
	}
	var high, low uint64
	for i := 0; i < len(suffix); i++ {
		high, low = high<<5|low>>59, low<<5|uint64(strings.IndexByte(lowerDigits, suffix[i]))
	}
	binary.BigEndian.PutUint64(id.uuid[:8], high)
	binary.BigEndian.PutUint64(id.uuid[8:], low)
	return id, nil
}

// Prefix returns the prefix, without the _ that follows it.
func (id TypeID) Prefix() string { return id.prefix }

// UUID returns the UUID's bytes, in the order of its text.
func (id TypeID) UUID() [16]byte { return id.uuid }

// Time returns the time of a UUID of version 7, in UTC. For any other UUID, ok is false.
func (id TypeID) Time() (t time.Time, ok bool) {
	if id.uuid[6]>>4 != 7 || id.uuid[8]>>6 != 2 {
		return time.Time{}, false
	}
	return time.UnixMilli(int64(binary.BigEndian.Uint64(id.uuid[:]) >> 16)).UTC(), true
}

// String returns the text.
func (id TypeID) String() string {
	var suffix [suffixLength]byte
	high, low := binary.BigEndian.Uint64(id.uuid[:8]), binary.BigEndian.Uint64(id.uuid[8:])
	for i := len(suffix) - 1; i >= 0; i-- {
		suffix[i] = lowerDigits[low&31]
		high, low = high>>5, high<<59|low>>5
	}
	if id.prefix == "" {
		return string(suffix[:])
	}
	return id.prefix + "_" + string(suffix[:])
}

// MarshalText makes a TypeID a string in JSON, both as a value and as a map's key.
func (id TypeID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads what ParseTypeID reads. After an error the TypeID is unchanged.
func (id *TypeID) UnmarshalText(text []byte) error {
	parsed, err := ParseTypeID(string(text))
	if err == nil {
		*id = parsed
	}
	return err
}

// Value implements driver.Valuer, for a column of text.
func (id TypeID) Value() (driver.Value, error) { return id.String(), nil }

// Scan implements sql.Scanner, for a column of text.
func (id *TypeID) Scan(value any) error {
	switch value := value.(type) {
	case []byte:
		return id.UnmarshalText(value)
	case string:
		return id.UnmarshalText([]byte(value))
	case nil:
		return newError(CodeInvalidID, "NULL is no TypeID; declare the variable as *oncely.TypeID")
	}
	return newError(CodeInvalidID, "a %T is no TypeID; use a text column", value)
}

func validPrefix(prefix string) bool {
	return len(prefix) <= 63 && strings.Trim(prefix, "abcdefghijklmnopqrstuvwxyz_") == "" &&
		strings.Trim(prefix, "_") == prefix
}
