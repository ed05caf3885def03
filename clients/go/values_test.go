package oncely

import (
	"encoding/json"
	"math"
	"testing"
	"time"
)

func TestAnIDIsAStringInJSONAlsoAsAKey(t *testing.T) {
	const text = `{"9007199254740993":"9223372036854775807"}`
	var read map[ID]ID
	if err := json.Unmarshal([]byte(text), &read); err != nil || read[1<<53+1] != math.MaxInt64 {
		t.Fatal(read, err)
	}
	if written, err := json.Marshal(read); string(written) != text {
		t.Fatal(string(written), err)
	}
}

func TestJSONGivesAnIDOnlyIfItIsExact(t *testing.T) {
	for text, want := range map[string]ID{`9007199254740993`: 1<<53 + 1, `"\u0031"`: 1, `null`: 5} {
		id := ID(5)
		if err := json.Unmarshal([]byte(text), &id); err != nil || id != want {
			t.Errorf("%s gave %d and %v", text, id, err)
		}
	}
	for _, text := range []string{`1.5e17`, `1.0`, `-1`, `"+1"`, `""`, `"1_0"`, `true`, `9223372036854775808`} {
		wantCode(t, json.Unmarshal([]byte(text), new(ID)), "invalid_id")
	}
}

func TestScanTakesOnlyExactValues(t *testing.T) {
	for _, value := range []any{int64(42), "42", []byte("42")} {
		var id ID
		if err := id.Scan(value); err != nil || id != 42 {
			t.Errorf("a %T gave %d and %v", value, id, err)
		}
	}
	for _, value := range []any{nil, 42.0, int64(-1), "4.2", time.Now()} {
		wantCode(t, new(ID).Scan(value), "invalid_id")
	}
}

func TestDecomposeFindsTheFieldsAndRefusesOtherNumbers(t *testing.T) {
	parts, err := DefaultLayout().Decompose(1000<<22 | 1023<<12 | 7)
	if want := (Parts{time.Date(2024, 1, 1, 0, 0, 1, 0, time.UTC), 1023, 7}); err != nil || parts != want {
		t.Error(parts, err)
	}
	parts, err = Layout{slow}.Decompose(2<<10 | 3<<8 | 200)
	if want := (Parts{time.UnixMilli(slow.EpochMs + 7_200_000).UTC(), 200, 3}); err != nil || parts != want {
		t.Error(parts, err)
	}
	for _, id := range []ID{-1, 1 << 30} {
		_, err = Layout{slow}.Decompose(id)
		wantCode(t, err, "invalid_id")
	}
}

func TestALayoutIsBuiltFromItsNumbersAndReadsAllItsBits(t *testing.T) {
	numbers := DefaultLayout().Numbers()
	numbers.TimeBits = 42
	wide, err := NewLayout(numbers)
	wantCode(t, err, "none")
	parts, err := wide.Decompose(math.MinInt64 | 5<<12 | 7)
	if want := (Parts{time.UnixMilli(numbers.EpochMs + 1<<41).UTC(), 5, 7}); err != nil || parts != want {
		t.Error(parts, err)
	}
	numbers.TimeBits = 43
	_, err = NewLayout(numbers)
	wantCode(t, err, "invalid_argument")
}

func TestRangeCoversTheTicksThatOverlap(t *testing.T) {
	epoch, future := time.UnixMilli(slow.EpochMs), time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)
	wide := standard
	wide.TimeBits = 42
	for i, c := range []struct {
		layout      LayoutNumbers
		from, to    time.Time
		first, last ID
	}{
		{slow, epoch.Add(90 * time.Minute), epoch.Add(2 * time.Hour), 1 << 10, 2<<10 - 1},
		{slow, epoch.Add(time.Hour), epoch.Add(2*time.Hour + 1), 1 << 10, 3<<10 - 1},
		{slow, time.Time{}, future, 0, 1<<30 - 1},
		{wide, time.Time{}, future, 0, math.MaxInt64},
		{slow, time.Time{}, epoch, 1, 0},
		{slow, future, epoch, 1, 0},
		{LayoutNumbers{}, time.Time{}, future, 1, 0},
	} {
		if first, last := (Layout{c.layout}).Range(c.from, c.to); first != c.first || last != c.last {
			t.Errorf("case %d gave %d and %d", i, first, last)
		}
	}
}
