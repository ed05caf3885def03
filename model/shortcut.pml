/*
 * The shortcut of minting (include/oncely/shortcut.hpp), which lease.pml leaves out because a tick
 * holds only one ID there.
 *
 * Two threads mint from one word while its keeper opens and closes grants. lease.pml shows that
 * grants never overlap, so it is enough that every ID lies in the grant that is open, and that the
 * word never takes the same value twice. A thread may keep its shortcut for any length of time.
 *
 * Each WITHOUT_ switch takes one guard away, and SPIN must then find a counterexample.
 */

#include "common.pml"

#define TICKS 3
#define PER_TICK 3
#define GRANTS 2

#define CLOSED 0
#define PACK(node, tick) ((node) * 32 + (tick) * PER_TICK)
#define NODE(position) ((position) / 32)
#define TICK(position) ((position) % 32 / PER_TICK)

bool inside_grant = true, ids_rise = true;

byte word, until;
byte closed_at;             /* This was the word's tick when it was last closed. */
byte grant_node, grant_end; /* Only the checks look at these. */
byte last_minted;           /* This is the tick and sequence of the last ID. */

inline close() { closed_at = (word == CLOSED -> closed_at : TICK(word)); word = CLOSED }

active proctype keeper() {
  byte grants, from;
  for (grants : 1 .. GRANTS) {
    atomic { close(); ANY(grant_node, 0, 1); ANY(from, 1, TICKS); ANY(grant_end, from, TICKS + 1) }
    until = grant_end;
#ifdef WITHOUT_OPENING_IN_A_LATER_TICK
    word = PACK(grant_node, MAX(from, closed_at))
#else
    word = PACK(grant_node, MAX(from, closed_at + 1))
#endif
  }
  atomic { close(); grant_end = 0 }
}

inline mint(position) {
  word = position + 1;
  MUST(inside_grant, NODE(position) == grant_node && TICK(position) < grant_end);
  MUST(ids_rise, position % 32 > last_minted);
  last_minted = position % 32
}

active [2] proctype minter() {
  byte seen, limit, taken;
  byte first, beyond; /* These bound the rest of the tick of this thread's last planned ID. */
end:
  do
  :: atomic { word != CLOSED -> seen = word }
     if
     :: atomic {
          first <= seen && seen < beyond && word == seen ->
          mint(seen);
          REACHED(true, an_id_comes_by_the_shortcut);
          seen = 0
        }
     :: limit = until;
        atomic {
          ANY(taken, 1, TICKS); /* The clock may read any tick. */
          taken = MAX(seen, PACK(NODE(seen), taken));
          if
          :: TICK(taken) < limit && word == seen ->
             mint(taken);
             first = taken + 1;
#ifdef WITHOUT_END_OF_TICK
             beyond = PACK(NODE(taken), TICK(taken) + 2)
#else
             beyond = PACK(NODE(taken), TICK(taken) + 1)
#endif
          :: else
          fi;
          seen = 0; limit = 0; taken = 0
        }
     fi
  od
}
