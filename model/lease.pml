/*
 * The lease protocol (src/protocol/lease*.cpp) and the word (src/snowflake/word.hpp), for SPIN.
 *
 * There is no time here. Whenever a worker reads its clock it may get any tick, so what holds in
 * this model holds for every clock. The deadline, the drift limit and the clock check only forbid
 * steps, and are left out. A tick holds one ID.
 *
 * The store here never shows a loss, and a holder is followed only until it has confirmed one.
 * failover.pml has the floor and the holder that goes on, and twins.pml has copied processes.
 *
 * Each WITHOUT_ switch takes one guard away, and SPIN must then find a counterexample.
 * docs/verification.md says how to run it.
 */

#ifndef WORKERS
#define WORKERS 2
#endif
#ifndef NODES
#define NODES 1
#endif
#ifndef TICKS
#define TICKS 2 /* The ticks from 1 to TICKS can be minted. */
#endif
#ifndef WRITES
#define WRITES 3 /* This many writes may land, from all workers together. */
#endif
#ifndef STEPWISE
#define STEPWISE 1 /* This many workers mint step by step. The others mint in one step. */
#endif
/* FAULTS adds stale reads and unknown outcomes.
   RESTORE adds a restore with `registry recover`, and ROLLBACK one without it. */

#define MAX(a, b) ((a) > (b) -> (a) : (b))
#define MIN(a, b) ((a) < (b) -> (a) : (b))

#define ANY(variable, least, most) \
  variable = least; do :: variable < most -> variable++ :: break od

/* These properties must hold. They are variables so that SPIN names the one that fails. */
bool no_id_repeats = true, ids_rise = true, inside_grant = true;
bool no_false_alarm = true, repair_only_raises = true;
#ifdef ONLY /* With ONLY=no_id_repeats, for example, the search ignores the other properties. */
#define MUST(hold) assert(ONLY)
#else
#define MUST(hold) assert(hold)
#endif

/* ---- The registry ---- */

typedef Slot {
  byte mark;
  byte writes;
  byte token;    /* This is 0 once the slot is released. */
  byte from;     /* This is 0 if there is no holder. */
  bit recovered
}

#ifdef WITHOUT_CAS
#define MATCHES(a, b) true
#elif defined(WITHOUT_WHOLE_VALUE)
#define MATCHES(a, b) (a.writes == b.writes)
#else
#define MATCHES(a, b) (a.mark == b.mark && a.writes == b.writes && a.token == b.token && \
                       a.from == b.from && a.recovered == b.recovered)
#endif

inline copy(to, source) {
  to.mark = source.mark; to.writes = source.writes; to.token = source.token;
  to.from = source.from; to.recovered = source.recovered
}

inline clear(it) { it.mark = 0; it.writes = 0; it.token = 0; it.from = 0; it.recovered = 0 }

Slot slot[NODES];
Slot past[NODES]; /* This is an earlier value, as a lagging replica or a backup would hold. */
byte writes_left = WRITES;
bool writes_lost;

inline store(n, value) {
#if defined(FAULTS) || defined(RESTORE) || defined(ROLLBACK)
  if
  :: copy(past[n], slot[n])
  :: skip
  fi;
#endif
  copy(slot[n], value)
}

/* These hold a write whose sender has given up on it. It lands at any time, or never. */
bool in_flight;
byte late_node;
Slot late_expected, late_desired;

active proctype network() {
end:
  do
  :: atomic {
       in_flight ->
       if
       :: MATCHES(slot[late_node], late_expected) -> store(late_node, late_desired)
       :: skip
       fi;
       in_flight = false; late_node = 0; clear(late_expected); clear(late_desired)
     }
  od
}

#if defined(RESTORE) || defined(ROLLBACK)
active proctype restore() {
  atomic {
#ifdef RESTORE
    /* `recover` finds a bound on the lost marks from the clocks. Here it is simply given one. */
    slot[0].mark = MAX(slot[0].mark, past[0].mark);
    slot[0].writes = past[0].writes + 1;
    slot[0].token = 0; slot[0].from = 0; slot[0].recovered = 1
#else
    copy(slot[0], past[0]);
    writes_lost = true
#endif
  }
}
#endif

/* ---- The word ---- */

#define CLOSED 0
#define PACK(node, tick) ((node) * 16 + (tick))
#define NODE(packed) ((packed) / 16)
#define TICK(packed) ((packed) % 16)

byte word[WORKERS];      /* A word holds the node and the next unused tick. */
byte until[WORKERS];
byte closed_at[WORKERS]; /* This was the word's tick when it was last closed. */
bool sealed[WORKERS];
bool opening[WORKERS];   /* This stands for the keeper's mutex, which keeps `seal` out of `open`. */

inline note_last_tick(w) { closed_at[w] = (word[w] == CLOSED -> closed_at[w] : TICK(word[w])) }

/* Opening the word takes three steps, and the minting thread may run between them. */
inline open(w, n, grant) {
  if
  :: sealed[w]
  :: atomic {
       !sealed[w] -> opening[w] = true;
       note_last_tick(w);
#ifndef WITHOUT_CLOSE_IN_OPEN
       word[w] = CLOSED
#endif
     }
     until[w] = grant.mark;
     atomic {
#ifdef WITHOUT_SEEDING_AT_FROM
       word[w] = PACK(n, closed_at[w] + 1);
#elif defined(WITHOUT_REOPENING_ABOVE)
       word[w] = PACK(n, grant.from);
#else
       word[w] = PACK(n, MAX(grant.from, closed_at[w] + 1));
#endif
       opening[w] = false
     }
  fi
}

inline seal(w) {
  sealed[w] = true;
  note_last_tick(w);
#ifndef WITHOUT_CLOSE_BEFORE_RELEASE
  word[w] = CLOSED
#endif
}

/* ---- Minting ---- */

/* Watching one freely chosen ID finds any repeat, with far fewer states than recording all IDs. */
byte watched;
bool minted_watched;
byte last_tick[WORKERS];

/* This plans an ID from the values that the thread has loaded, and then tries the CAS. */
inline commit() {
  ANY(tick, TICK(seen), TICKS); /* The ID gets the word's tick, or the clock's if that is later. */
  if
  :: seen != CLOSED && tick < limit && word[w] == seen ->
     word[w] = PACK(NODE(seen), tick + 1);
     inside_grant = tick < until[w];
     MUST(inside_grant);
     ids_rise = tick > last_tick[w];
     MUST(ids_rise);
     last_tick[w] = (w < STEPWISE -> tick : 0);
     if
     :: PACK(NODE(seen), tick) == watched ->
        no_id_repeats = !minted_watched || writes_lost;
        MUST(no_id_repeats);
        minted_watched = true
     :: else
     fi
  :: else
  fi;
  seen = 0; limit = 0; tick = 0
}

#ifdef WITHOUT_UNTIL
#define LIMIT(w) (TICKS + 1)
#else
#define LIMIT(w) until[w]
#endif

/* This thread makes two loads and a CAS, and any other step may come between them. */
proctype minter(byte w) {
  byte seen, limit, tick;
end:
  do
#ifdef WITHOUT_WORD_FIRST
  :: limit = LIMIT(w);
     seen = word[w];
#else
  :: atomic { word[w] != CLOSED -> seen = word[w] }
     limit = LIMIT(w);
#endif
     atomic { commit() }
  od
}

proctype quick_minter(byte w) {
  byte seen, limit, tick;
end:
  do
  :: atomic { word[w] != CLOSED -> seen = word[w]; limit = LIMIT(w); commit() }
  od
}

/* ---- The keeper ---- */

mtype = { APPLIED, REFUSED, UNKNOWN }

inline read() {
  if
  :: copy(base, slot[node])
#ifdef FAULTS
  :: copy(base, past[node])
#endif
  fi
}

/* A pause before a CAS needs no step of its own: it looks just like a stale read. */
inline cas() {
  if
  :: MATCHES(slot[node], base) -> writes_left--; store(node, desired); outcome = APPLIED
  :: !MATCHES(slot[node], base) -> outcome = REFUSED
#ifdef FAULTS
  :: !in_flight ->
     writes_left--; in_flight = true; late_node = node;
     copy(late_expected, base); copy(late_desired, desired);
#ifdef WITHOUT_ACKNOWLEDGED_ONLY
     outcome = APPLIED
#else
     outcome = UNKNOWN
#endif
#endif
  fi
}

/* After this write, the keeper knows the slot's value only if the write was acknowledged. */
inline cas_own_slot() {
  desired.writes++;
  cas();
  known = (outcome == APPLIED);
  if
  :: known -> copy(ours, desired); copy(base, desired)
  :: else -> clear(base)
  fi;
  clear(desired); outcome = 0
}

inline claim() {
  ANY(node, 0, NODES - 1);
  read();
  copy(desired, base);
  desired.token = writes_left; /* No earlier write has had this token. */
  ANY(desired.from, MAX(base.mark, 1), TICKS);
  ANY(desired.mark, desired.from, TICKS + 1);
  cas_own_slot();
  holding = known;
  node = (holding -> node : 0)
}

inline renew() {
  copy(desired, base);
  ANY(desired.mark, base.mark, TICKS + 1);
  cas_own_slot()
}

inline release() {
  copy(desired, base);
  desired.token = 0;
#ifdef WITHOUT_RELEASE_BOUND
  desired.mark = MIN(closed_at[w], base.mark);
#else
  desired.mark = MAX(ours.from, MIN(closed_at[w], base.mark));
#endif
  cas_own_slot()
}

/* The slot lacks our last write, so either writes were lost or the read was stale. A CAS on the
   value that was read succeeds only in the first case, and then it also puts our mark back. */
inline confirm_rollback() {
  copy(desired, base);
#ifdef WITHOUT_ONLY_RAISING
  desired.mark = ours.mark;
#else
  desired.mark = MAX(base.mark, ours.mark);
#endif
#ifdef WITHOUT_CONFIRMATION
  outcome = APPLIED;
#else
  cas();
#endif
  rolled_back = (outcome == APPLIED);
  no_false_alarm = !rolled_back || writes_lost;
  repair_only_raises = !rolled_back || desired.mark >= base.mark;
  MUST(no_false_alarm);
  MUST(repair_only_raises);
  clear(desired); outcome = 0
}

/* This holds if `base` can have come from `ours` by writes that were all kept. */
#define DESCENDS (base.writes >= ours.writes && base.mark >= ours.mark && base.from != 0 && \
                  (base.token == ours.token || \
                   (base.writes > ours.writes && base.from >= ours.mark)))

inline reread() {
  read();
  known = DESCENDS && base.token == ours.token; /* The slot may hold our own late write. */
  if
  :: known || sealed[w]
  :: else ->
     if
     :: DESCENDS || base.recovered > ours.recovered ->
        /* The node is lost. The word stays open, since the old grant is good to its end. */
        holding = false; node = 0; clear(ours)
     :: else -> confirm_rollback()
     fi;
     clear(base)
  fi
}

/* A crash needs no step of its own: the keeper and the minter simply take no further step. */
proctype keeper(byte w) {
  bool holding, known, rolled_back;
  byte node;
  mtype outcome;
  Slot ours; /* This is our last acknowledged write. */
  Slot base; /* The next CAS expects this. */
  Slot desired;
end:
  do
  :: atomic { writes_left > 0 && !holding && !sealed[w] -> claim() }
     if
     :: holding -> open(w, node, ours)
     :: else
     fi
  :: atomic { writes_left > 0 && known && !sealed[w] -> renew() }
     until[w] = (known -> ours.mark : until[w])
  :: atomic { writes_left > 0 && holding && !known && !rolled_back -> reread() }
  :: atomic { writes_left > 0 && known && sealed[w] -> release(); holding = !known; known = false }
  od
}

/* `close` may be called at any time, also while a claim is under way. */
proctype closer(byte w) {
end:
  atomic { !opening[w] -> seal(w) }
}

init {
  byte w;
  atomic {
    ANY(watched, 1, TICKS); /* The watched ID is on node 0, since all nodes are alike. */
    for (w : 0 .. WORKERS - 1) {
      run keeper(w);
      if
      :: w < STEPWISE -> run minter(w)
      :: else -> run quick_minter(w)
      fi;
      run closer(w)
    }
  }
}
