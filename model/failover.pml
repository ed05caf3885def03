/*
 * One node's slot through failovers and restores that the store shows, for SPIN.
 *
 * The store's clock is S, and a host's wall clock may read any tick at any time. Every tick of a
 * grant counts as minted until its holder closes, so no ID repeats if no tick is granted twice.
 * lease.pml covers the word that keeps IDs inside a grant, and store.pml has the store's settings.
 *
 * Each WITHOUT_ switch takes one guard away, and SPIN must then find a counterexample.
 */

#include "common.pml"

#ifndef WORKERS
#define WORKERS 2
#endif
#ifndef WRITES
#define WRITES 3 /* This many writes to the slot may land. */
#endif
#ifndef LAST_TICK
#define LAST_TICK TIME /* No wall clock reads more than this. */
#endif
#define MARGIN K
/* LATE adds a renewal that lands after its sender has given up on it. */

typedef Data {
  byte token; /* Every write has a fresh one, so a CAS need compare nothing else. */
  byte claim; /* This is 0 once the slot is released. */
  byte from;
  byte mark
}

inline copy(to, source) {
  to.token = source.token; to.claim = source.claim; to.from = source.from; to.mark = source.mark
}

#include "store.pml"

#define slot data

bool no_id_repeats = true, no_false_alarm = true;
short granted; /* These are the ticks that someone may have minted. */

inline write(new_claim, new_from, new_mark) {
  writes++;
  slot.mark = new_mark; slot.from = new_from; slot.claim = new_claim; slot.token = writes;
  back_up()
}

#ifdef LATE
Data late;
byte late_expected;

active proctype network() {
end:
  atomic {
    late.claim != 0 && slot.token == late_expected && RUNNING ->
    late.mark = MAX(slot.mark, late.mark);
    write(late.claim, late.from, late.mark);
    copy(late, no_data); late_expected = 0
  }
}
#endif

/* ---- A worker ---- */

mtype = { CLAIMING, HOLDING, CLOSED }
#define IDLE 0
mtype state[WORKERS];

#ifdef WITHOUT_CAP
#define CAP 255
#else
#define CAP (S + L + T)
#endif

#ifdef WITHOUT_STORE_CLOCK_AT_FLOOR
#define FLOOR_REACHED true
#else
#define FLOOR_REACHED (S >= record.floor)
#endif

#ifdef WITHOUT_STORE_CLOCK_AT_TAKEOVER
#define FREE true
#else
#define FREE (slot.claim == 0 || S >= slot.mark)
#endif

#ifdef WITHOUT_MARGIN_TEST
#define SAFELY_AHEAD true
#elif defined(WITHOUT_MARGIN_FOR_SKEW)
#define SAFELY_AHEAD (until > S)
#elif defined(WITHOUT_CAPPED_END_IN_TEST)
#define SAFELY_AHEAD (mark > S + MARGIN)
#else
#define SAFELY_AHEAD (until > S + MARGIN)
#endif

/* NO_RIVAL has no WITHOUT_ switch, since the margin is enough wherever the store shows a loss. */
#define NO_RIVAL (slot.claim == claim || slot.token == 0 || slot.from < from)

/* This holds if the slot can have come from our last acknowledged write by writes that were all
   kept. A holder that sees neither this nor a new loss id suspects a loss that the store hides. */
#define DESCENDS (slot.claim == claim && slot.mark >= mark || slot.from >= mark)

inline note_read() {
  expected = slot.token; loss_read = record.loss;
  checked_incarnation = incarnation; checked_server = server
}

inline forget_read() { expected = 0; loss_read = 0; checked_incarnation = 0; checked_server = 0 }

/* The worker's ticks stay in `granted`, since it may use up its old grant. */
inline start_again() {
  state[me] = IDLE; claim = 0; from = 0; until = 0; mark = 0; loss = 0; forget_read()
}

inline acknowledge() {
  tick = MIN(slot.mark, CAP);
  MUST(no_id_repeats, (granted & RANGE(MAX(from, until), tick)) == 0);
  granted = granted | RANGE(MAX(from, until), tick);
  REACHED(claim == writes && from < tick && record.floor > 0, a_newcomer_claims_after_the_floor);
  REACHED(claim != writes && from < until && until < tick && loss != loss_read,
          a_holder_goes_on_through_a_loss);
  REACHED(claim == writes && from < tick && incarnation > 0 && record.floor == 0,
          a_promotion_costs_no_wait);
  until = MAX(until, tick); mark = slot.mark; loss = loss_read; expected = slot.token
}

/* A read and the CAS that follows it are two steps, so a write may land any time after its read. A
   CAS that is refused or lost changes nothing and needs no step. The wall clock is read only as a
   write lands, which loses no case, since any reading is possible at any time. */
proctype worker(byte me) {
  byte claim, from, until; /* The grant is [from, until), and `until` is capped. */
  byte mark, loss; /* These are as of the last acknowledgement. */
  byte expected, loss_read, checked_incarnation, checked_server;
  byte tick;
end:
  do
  :: d_step { /* Workers are alike, so the first idle one reads for a claim. */
       state[me] == IDLE && (me == 0 || state[me - 1] != IDLE) && RUNNING &&
       CHECKED && FLOOR_REACHED && FREE ->
       note_read(); state[me] = CLAIMING;
#ifdef WITHOUT_WALL_CLOCK_AT_FLOOR
       from = slot.mark
#else
       from = MAX(slot.mark, record.floor)
#endif
     }
  :: atomic { /* The claim lands. */
       state[me] == CLAIMING && slot.token == expected && from <= LAST_TICK && RUNNING ->
       ANY(tick, from, LAST_TICK);
       from = tick; claim = writes + 1;
       write(claim, from, from + L);
       if
       :: AS_CHECKED -> acknowledge(); state[me] = HOLDING
       :: start_again()
       fi;
       tick = 0
     }
  :: atomic { /* A renewal lands, or the write that puts the record back. */
       state[me] == HOLDING && slot.token == expected && RUNNING ->
       ANY(tick, MAX(slot.mark, mark), LAST_TICK + L);
       write(claim, from, tick);
       if
       :: AS_CHECKED -> acknowledge()
       :: true /* The reply is lost, or shows another store. */
       fi;
       tick = 0
     }
#ifdef LATE
  :: atomic {
       state[me] == HOLDING && late.claim == 0 && RUNNING ->
       late_expected = expected; late.claim = claim; late.from = from;
       ANY(late.mark, mark, LAST_TICK + L)
     }
#endif
  :: atomic { /* The holder reads again. */
       state[me] == HOLDING && CHECKED && RUNNING ->
       MUST(no_false_alarm, record.loss != loss || DESCENDS);
       if
       :: record.loss == loss && slot.claim == claim -> note_read()
       :: record.loss != loss && SAFELY_AHEAD && NO_RIVAL -> note_read()
       :: else -> start_again()
       fi
     }
  :: atomic { /* A release lands, or lands again, on any record of its claim in any incarnation. */
       (state[me] == HOLDING || state[me] == CLOSED) && slot.claim == claim && RUNNING ->
       if
       :: state[me] == HOLDING -> /* From here on, `until` is the first unused tick. */
          ANY(tick, from, until);
          granted = granted & ~RANGE(tick, until);
          state[me] = CLOSED; until = tick; mark = 0; loss = 0; forget_read()
       :: else
       fi;
       tick = MIN(slot.mark, until);
       write(0, from, tick);
       tick = 0
     }
  :: d_step { (state[me] == CLAIMING || state[me] == CLOSED) && RUNNING -> start_again() }
  od
}

init {
  byte w;
  atomic { for (w : 0 .. WORKERS - 1) { run worker(w) } }
}
