/*
 * An operator lowers the lease of a namespace with one node, while workers claim and renew it.
 *
 * A loss can come at any moment, so in every state the floor that a loss would set must lie above
 * every grant. failover.pml shows that this is enough. Its tolerances are left out here.
 *
 * Each WITHOUT_ switch takes one guard away, and SPIN must then find a counterexample.
 */

#include "common.pml"

#define WORKERS 2
#define TIME 5
#define WRITES 4
#define LONG 3
#define SHORT 1
#define OPEN_ENDED 99

byte S; /* This is the store's clock. */
byte reach = LONG, former_until;
byte writes;  /* Every write to the slot raises this, so a CAS need compare nothing else. */
byte granted; /* No grant includes this tick or a later one. */
bool floor_covers_grants = true;

#ifdef WITHOUT_FORMER_REACH
#define FLOOR (S + reach)
#else
#define FLOOR MAX(S + reach, MIN(S + LONG, former_until))
#endif

active proctype clock() {
end:
  do
  :: d_step { S < TIME -> S++ }
  od
}

active proctype loss() {
end:
  atomic {
    MUST(floor_covers_grants, FLOOR >= granted);
    REACHED(FLOOR == S + SHORT && granted > S, the_floor_gets_shorter)
  }
}

/* A CAS may land at any time after its read. A holder's next CAS expects its own last write. */
active [WORKERS] proctype worker() {
  byte expected, own_reach;
end:
  do
#ifdef WITHOUT_READING_SLOT_FIRST
  :: own_reach = reach; expected = writes
#else
  :: expected = writes; own_reach = reach
#endif
  :: d_step {
       own_reach > 0 && expected == writes && writes < WRITES ->
       writes++; expected = writes; granted = MAX(granted, S + own_reach)
     }
  od
}

inline lower() { d_step { reach = SHORT; former_until = OPEN_ENDED } }

inline rewrite_slot() {
#ifdef WITHOUT_REWRITING_SLOTS
  skip
#else
  writes++
#endif
}

/* The operator may stop for any time between two steps, as an interrupted command does. */
active proctype operator() {
  byte now;
#ifdef WITHOUT_NAMESPACE_FIRST
  rewrite_slot(); lower();
#else
  lower(); rewrite_slot();
#endif
  now = S;
  former_until = now + LONG
}
