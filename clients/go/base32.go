package oncely

import "strings"

// These are the digits of Crockford's base 32.
const (
	upperDigits = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	lowerDigits = "0123456789abcdefghjkmnpqrstvwxyz"
)

const base32Length = 13

// Base32 returns 13 characters of Crockford's base 32 in upper case, which is the text of a TSID.
// Unlike decimal text, it sorts as the IDs do. The sign bit counts as the top bit, as in Decompose.
func (id ID) Base32() string {
	var text [base32Length]byte
	for i, bits := len(text)-1, uint64(id); i >= 0; i, bits = i-1, bits>>5 {
		text[i] = upperDigits[bits&31]
	}
	return string(text[:])
}

// ParseBase32 reads what Base32 writes, in either case. It reads O as 0, and I and L as 1.
// Like ParseID, it takes only a number below 2^63.
func ParseBase32(text string) (ID, error) {
	refuse := func(fix string) (ID, error) {
		return 0, newError(CodeInvalidID, "%.40q is no ID in base 32; %s", text, fix)
	}
	var id ID
	for i := 0; i < len(text); i++ {
		digit := crockfordValue(text[i])
		if digit < 0 {
			return refuse("give only digits and the letters other than U")
		}
		id = id<<5 | ID(digit)
	}
	if len(text) != base32Length {
		return refuse("give 13 characters, with any leading zeros")
	}
	if crockfordValue(text[0]) > 7 {
		return refuse("give a number below 2^63, which starts with 0 to 7")
	}
	return id, nil
}

// crockfordValue returns a digit's value, or -1. It takes a byte, because Unicode's case rules
// would turn some other letters into digits.
func crockfordValue(c byte) int {
	switch c {
	case 'O', 'o':
		return 0
	case 'I', 'i', 'L', 'l':
		return 1
	}
	return greater(strings.IndexByte(upperDigits, c), strings.IndexByte(lowerDigits, c))
}
