package oncely

import "time"

// A Layout says where an ID keeps its time, node and sequence. Layouts can be compared with ==.
type Layout struct{ numbers LayoutNumbers }

// LayoutNumbers describe a layout. In JSON they are members of the reply to GET /v1/namespace.
type LayoutNumbers struct {
	EpochMs       int64 `json:"epoch_ms"`
	TickMs        int64 `json:"tick_ms"`
	TimeBits      uint8 `json:"time_bits"`
	NodeBits      uint8 `json:"node_bits"`
	SequenceBits  uint8 `json:"sequence_bits"`
	NodeShift     uint8 `json:"node_shift"`
	SequenceShift uint8 `json:"sequence_shift"`
}

// Parts are the fields of a Snowflake ID.
type Parts struct {
	Time     time.Time // the start of the ID's tick, in UTC
	Node     int
	Sequence int
}

// DefaultLayout returns the layout of a namespace that was created without naming one.
func DefaultLayout() Layout {
	return Layout{LayoutNumbers{EpochMs: 1704067200000, TickMs: 1, TimeBits: 41, NodeBits: 10,
		SequenceBits: 12, NodeShift: 12}}
}

// NewLayout returns the layout with these numbers, for decoding IDs without a service.
func NewLayout(numbers LayoutNumbers) (Layout, error) {
	if !numbers.valid() {
		return Layout{}, newError(CodeInvalidArgument, "%+v is no layout; the node and the sequence must fill "+
			"the low bits, all fields must fit in 64 bits, and the time must span 1 to 2^60 ms", numbers)
	}
	return Layout{numbers}, nil
}

// Numbers returns what NewLayout takes.
func (l Layout) Numbers() LayoutNumbers { return l.numbers }

// Decompose returns the fields of an ID. It fails if the layout cannot hold that number.
// A layout of 64 bits reads the sign bit as the top bit of the time.
func (l Layout) Decompose(id ID) (Parts, error) {
	n := l.numbers
	tick := uint64(id) >> n.timeShift()
	if tick>>n.TimeBits != 0 {
		return Parts{}, newError(CodeInvalidID, "%d is outside the layout; it has another layout, or is no ID", id)
	}
	field := func(shift, bits uint8) int { return int(id >> shift & (1<<bits - 1)) }
	return Parts{n.startOf(int64(tick)), field(n.NodeShift, n.NodeBits), field(n.SequenceShift, n.SequenceBits)}, nil
}

// Range returns the first and the last ID of the ticks that overlap the times [from, to).
// If there are none it returns 1 and 0, between which SQL's BETWEEN finds nothing. No range goes
// beyond the last ID that can be minted.
func (l Layout) Range(from, to time.Time) (first, last ID) {
	n := l.numbers
	if epoch := n.startOf(0); from.Before(epoch) {
		from = epoch
	}
	if end := n.startOf(n.endTick()); to.After(end) {
		to = end
	}
	if !from.Before(to) {
		return 1, 0
	}
	shift := n.timeShift()
	return ID(n.tickAt(from) << shift), ID(n.tickAt(to.Add(-time.Nanosecond))<<shift | (1<<shift - 1))
}

// valid reports whether the fields fit in an ID without overlapping, and no time can overflow.
func (n LayoutNumbers) valid() bool {
	nodeHigh := n.NodeShift == n.SequenceBits && n.SequenceShift == 0
	nodeLow := n.SequenceShift == n.NodeBits && n.NodeShift == 0
	return (nodeHigh || nodeLow) && n.NodeBits <= 31 && n.SequenceBits <= 31 &&
		n.TimeBits >= 1 && n.TimeBits <= 64-n.timeShift() &&
		n.TickMs >= 1 && n.TickMs <= 1<<60>>n.TimeBits
}

func (n LayoutNumbers) timeShift() uint8 { return n.NodeBits + n.SequenceBits }

// endTick is the first tick that does not fit the time field, or that would set the sign bit.
func (n LayoutNumbers) endTick() int64 {
	if n.TimeBits+n.timeShift() > 63 {
		return 1 << (n.TimeBits - 1)
	}
	return 1 << n.TimeBits
}

func (n LayoutNumbers) tickAt(t time.Time) int64 { return (t.UnixMilli() - n.EpochMs) / n.TickMs }

func (n LayoutNumbers) startOf(tick int64) time.Time {
	return time.UnixMilli(n.EpochMs + tick*n.TickMs).UTC()
}
