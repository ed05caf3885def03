/*
 * A namespace with one node moves from side 0 to side 1, while workers use both sides.
 *
 * Two operators run at once, and each may begin, finish or cancel the move. A command may stop for
 * any time between two steps, so its last write may land after the other command has ended. With
 * TICKETS, the record is a counter and not a slot. A reservation is the first half of a hand-over.
 *
 * Each WITHOUT_ switch takes one guard away, and SPIN must then find a counterexample.
 */

#include "common.pml"

#define WORKERS 2
#define TICKS 3
#define GRANTS 3
#define OLD 0
#define NEW 1

/* The link is in the old side's namespace record. */
mtype = { FORWARD, BACK }
mtype link = FORWARD;
bool retired[2];
byte changes[2]; /* Every write to a namespace raises this. */

/* A side gives the ticks or tickets from `mark` up to `limit`. A barred slot has a limit of 0. */
byte mark[2], limit[2], writes[2];
#define UNLIMITED (TICKS + 1)

bool no_id_repeats = true, one_side_is_left = true;
byte granted, grants, sides_used;

proctype worker() {
  bit side;
  bool has_read;
  byte expected, until;
end:
  do
  :: atomic {
       grants < GRANTS && !has_read ->
       if
       :: !retired[OLD] -> side = OLD
       :: !retired[NEW] -> side = NEW
       :: retired[OLD] && retired[NEW] -> break
       fi;
       expected = writes[side]; has_read = true
     }
  :: atomic {
       has_read && grants < GRANTS ->
       if
       :: expected == writes[side] && mark[side] < MIN(limit[side], TICKS) ->
          until = mark[side] + 1;
          MUST(no_id_repeats, (granted & RANGE(mark[side], until)) == 0);
          granted = granted | RANGE(mark[side], until);
          mark[side] = until; writes[side]++; grants++;
          REACHED(side == NEW && sides_used == 1 && !retired[OLD], both_sides_are_used);
          REACHED(side == NEW && retired[OLD], the_new_side_goes_on);
          REACHED(side == OLD && retired[NEW] && sides_used >= 2, the_old_side_goes_on);
          sides_used = sides_used | (1 << side)
       :: else
       fi;
       has_read = false; expected = 0; until = 0; side = 0
     }
  od
}

/* A command that reads a changed namespace stops. */
#define UNCHANGED(side) (changes[side] == seen[side])

inline change_namespace(side) { UNCHANGED(side) -> changes[side]++; seen[side]++ }

/* This is a read, and a CAS that may land at any later time. After a conflict it starts again. */
#define REWRITE(side, wanted, change) \
  do \
  :: atomic { if :: UNCHANGED(side) -> expected = writes[side] :: else -> goto stop fi }; \
     atomic { \
       if \
       :: expected == writes[side] && (wanted) -> change; writes[side]++; expected = 0; break \
       :: expected == writes[side] && !(wanted) -> expected = 0; break \
       :: else \
       fi \
     } \
  od

inline bar(side) {
#ifdef TICKETS
  carried = mark[side]
#else
  limit[side] = 0; carried = mark[side]
#endif
}

inline open(side) {
#ifndef WITHOUT_CARRYING_MARK
  mark[side] = MAX(mark[side], carried);
#endif
  limit[side] = UNLIMITED
}

inline split_off() {
  carried = mark[OLD];
#ifndef WITHOUT_JUMPING_PAST_SHARE
  mark[OLD] = MIN(mark[OLD] + 1, TICKS)
#endif
}

inline take_share() {
  mark[NEW] = carried;
#ifdef WITHOUT_LIMIT
  limit[NEW] = UNLIMITED
#else
  limit[NEW] = MIN(carried + 1, TICKS)
#endif
}

inline retire(from, to) {
  atomic { if :: change_namespace(from); retired[from] = true :: else -> goto stop fi };
  MUST(one_side_is_left, !retired[to]);
#ifdef WITHOUT_REWRITING_AFTER_RETIRING
  carried = mark[from];
#else
  REWRITE(from, true, bar(from));
#endif
  REWRITE(to, limit[to] != UNLIMITED, open(to))
}

proctype operator() {
  byte seen[2], expected, carried;
  atomic { seen[OLD] = changes[OLD]; seen[NEW] = changes[NEW] };
  if
  :: link == FORWARD && !retired[OLD] && !retired[NEW] && UNCHANGED(OLD) -> /* The move begins. */
#ifdef TICKETS
     REWRITE(OLD, true, split_off());
     REWRITE(NEW, limit[NEW] <= carried, take_share())
#else
#ifdef WITHOUT_BARRING_FIRST
     carried = mark[OLD];
     REWRITE(NEW, limit[NEW] == 0, open(NEW));
     REWRITE(OLD, true, bar(OLD))
#else
     REWRITE(OLD, true, bar(OLD));
     REWRITE(NEW, limit[NEW] == 0, open(NEW))
#endif
#endif
  :: link == FORWARD && !retired[NEW] && UNCHANGED(OLD) -> retire(OLD, NEW)
  :: !retired[OLD] && UNCHANGED(OLD) ->
#ifndef WITHOUT_TURNING_LINK
     atomic { if :: change_namespace(OLD); link = BACK :: else -> goto stop fi };
#endif
     retire(NEW, OLD)
  :: else
  fi;
stop:
  skip
}

init {
  byte w;
  atomic {
    limit[OLD] = UNLIMITED;
    for (w : 1 .. WORKERS) { run worker() };
    run operator(); run operator()
  }
}
