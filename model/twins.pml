/*
 * A holder and a copy of its whole memory, as a snapshot makes, on one node's slot, for SPIN.
 *
 * The copy is made at any step. Its wall clock then never reads less than the end of the grant that
 * it was copied with. Every other wall clock may read any tick at any time. A tick holds one ID.
 *
 * Each WITHOUT_ switch takes one guard away, and SPIN must then find a counterexample.
 */

#include "common.pml"

#ifndef TICKS
#define TICKS 2 /* The ticks from 0 to TICKS - 1 can be minted. */
#endif
#ifndef WRITES
#define WRITES 4 /* This many writes may be prepared. */
#endif
/* EARLY lets the copy resume inside its grant, where IDs may repeat until a twin notices the other.
   LATE adds a write that lands after its sender has given up on it.
   LOSS adds one failover that loses writes. failover.pml has the floor and the margin in full. */

#define ORIGINAL 0
#define COPY 1
#define BOTH 2 /* This is the author of a write that was prepared before the copy was made. */

bool no_id_repeats = true, no_false_alarm = true, twin_stops = true;

typedef Slot {
  byte claim;
  byte nonce;
  byte writes;
  byte from;
  byte mark;
  bit released;
  byte author /* Only the properties look at this. */
}

inline copy(to, source) {
  to.claim = source.claim; to.nonce = source.nonce; to.writes = source.writes;
  to.from = source.from; to.mark = source.mark; to.released = source.released;
  to.author = source.author
}

#define MATCHES(a, b) (a.claim == b.claim && a.nonce == b.nonce && a.writes == b.writes && \
                       a.from == b.from && a.mark == b.mark && a.released == b.released)

mtype = { IDLE, KNOWN, PREPARED, IN_DOUBT }

typedef Memory {
  mtype state;
  byte claims;  /* Claim ids come from this count, so twins draw the same ones. */
  bit holding;
  byte from;
  byte until;
  byte writes;  /* This is the write counter of the last acknowledged write. */
  byte sent;    /* These are the nonces sent since then, as a set of bits. */
  bit ended;    /* The wall clock has been seen at the grant's end. */
  bit closed;
  byte unused;  /* No tick below this can be minted again. */
  bit checked;  /* The last read came after the loss. */
  bit restored; /* The last acknowledgement came after the loss. */
  Slot base;    /* The next CAS expects this. */
  Slot desired
}

Slot slot, nothing;
Memory twin[2];
#define my twin[me]

bool copied;
byte resumed_at; /* The copy's wall clock reads at least this. */
byte prepared;
bool saw_twin[2];

/* ---- The store ---- */

bool lost;
byte floor;
#ifdef LOSS
Slot backup;
byte highest_mark;
byte passed; /* The store's clock has reached this. A grant that ends by it has no margin. */

active proctype failover() {
end:
  atomic {
    prepared > 0 ->
    copy(slot, backup); copy(backup, nothing); lost = true; floor = highest_mark
  }
}
#endif

inline store(value) {
  copy(slot, value);
#ifdef LOSS
  highest_mark = MAX(highest_mark, slot.mark);
  if
  :: !lost -> copy(backup, slot)
  :: true
  fi
#endif
}

/* A claim waits until the store's clock has reached the floor, and the mark of a held slot. */
inline wait_for_slot() {
#ifdef LOSS
  passed = MAX(passed, MAX(floor, (slot.released -> 0 : slot.mark)))
#else
  skip
#endif
}

#ifdef LATE
Slot late_base, late_desired;

active proctype network() {
end:
  atomic {
    late_desired.claim != 0 && MATCHES(slot, late_base) ->
    store(late_desired); copy(late_base, nothing); copy(late_desired, nothing)
  }
}
#endif

/* ---- Minting ---- */

/* Watching one freely chosen ID finds any repeat, with far fewer states than recording all IDs. */
byte watched;
bool minted;

inline mint() {
#ifndef EARLY
  MUST(no_id_repeats, !minted);
#endif
  minted = true
}

/* ---- The twins ---- */

#define LEAST_WALL (me == COPY -> resumed_at : 0)

/* A grant stays ended if the clock goes back, or a twin could build on a write made after it. */
inline read_wall_clock(least) {
  ANY(wall, MAX(least, LEAST_WALL), TICKS);
#ifdef WITHOUT_STAYING_ENDED
  my.ended = (wall >= my.until)
#else
  my.ended = (my.ended || wall >= my.until)
#endif
}

/* The twin may still use up its old grant. */
inline start_again() {
  my.state = IDLE; my.holding = false; my.writes = 0; my.sent = 0; copy(my.base, nothing)
}

inline prepare() {
  prepared++;
  my.desired.claim = my.claims;
  my.desired.writes = MAX(my.base.writes, my.writes) + 1;
  my.desired.author = (copied -> me : BOTH);
#ifdef WITHOUT_FRESH_TOKENS
  my.desired.nonce = my.desired.writes;
#else
  my.desired.nonce = prepared;
#endif
#ifdef WITHOUT_REMEMBERING_TOKENS
  my.sent = 1 << my.desired.nonce; /* Only the latest one is kept. */
#else
  my.sent = my.sent | 1 << my.desired.nonce;
#endif
  my.state = PREPARED; wall = 0
}

inline claim_node() {
  wait_for_slot();
  copy(my.base, slot); my.checked = lost; my.claims++;
  wall = MAX(slot.mark, floor);
  read_wall_clock(wall);
  my.desired.from = wall; my.desired.mark = wall + 1;
  prepare()
}

inline renew() {
  read_wall_clock(0);
  my.desired.from = my.from;
  ANY(my.desired.mark, MAX(my.base.mark, my.until), TICKS); /* The lease has any length. */
  prepare()
}

/* The other twin may have minted in any tick of the grant that the wall clock has passed. */
inline release() {
  my.closed = true;
  read_wall_clock(0);
#ifdef WITHOUT_RELEASE_AT_WALL_CLOCK
  wall = 0;
#endif
  my.desired.from = my.from; my.desired.released = true;
  my.desired.mark = MIN(MAX(my.base.mark, my.until), MAX(MAX(my.from, my.unused), wall));
  prepare()
}

/* If the grant ran out between preparing a write and getting its reply, this process may be a copy.
   The other twin would then know the write's token and could build on the write. So this reply does
   not extend the grant, and only a further write can. */
inline acknowledge() {
  had_ended = my.ended;
  read_wall_clock(0);
  if
#ifndef WITHOUT_DISTRUSTING_LATE_REPLY
  :: my.holding && my.ended && !had_ended
#endif
  :: else ->
     REACHED(me == COPY && my.holding && resumed_at > 0 && slot.mark > my.until,
             the_copy_keeps_the_node);
     REACHED(me == COPY && !my.holding && resumed_at > 0, the_copy_claims_again);
     REACHED(my.holding && my.restored != lost, a_twin_goes_on_through_a_loss);
     saw_twin[me] = (my.holding && saw_twin[me]);
     my.holding = true; my.from = slot.from; my.until = slot.mark; my.writes = slot.writes;
     my.sent = 0; my.ended = false; my.restored = lost
  fi;
  copy(my.base, slot); my.state = KNOWN; wall = 0; had_ended = false
}

inline give_up() {
  if
  :: my.holding && !my.closed -> my.state = IN_DOUBT; copy(my.base, nothing)
  :: else -> start_again()
  fi
}

#define UNDER_OUR_CLAIM (slot.claim == my.claims)
#define NO_RIVAL (UNDER_OUR_CLAIM || slot.claim == 0 || slot.from < my.from)
#define SENT ((my.sent >> slot.nonce & 1) == 1)

inline go_on() { copy(my.base, slot); my.checked = lost; my.state = KNOWN }

inline reread() {
  saw_twin[me] = (saw_twin[me] || !lost && UNDER_OUR_CLAIM && slot.author == 1 - me);
  if
  :: UNDER_OUR_CLAIM && !SENT && (slot.writes > my.writes || slot.released) ->
     MUST(no_false_alarm, slot.author == 1 - me);
     REACHED(my.until > LEAST_WALL, a_twin_is_fenced);
#ifndef WITHOUT_FENCING
     my.until = 0;
#endif
     start_again()
  :: else ->
     if
#ifdef LOSS
     :: my.restored != lost && my.until > passed && NO_RIVAL -> go_on()
#endif
     :: my.restored == lost && UNDER_OUR_CLAIM && !SENT -> go_on()
     :: my.restored == lost && UNDER_OUR_CLAIM && SENT ->
        /* The other twin may have had this write's acknowledgement. */
        read_wall_clock(0); wall = 0;
        if
#ifndef WITHOUT_BUILDING_ONLY_INSIDE_GRANT
        :: my.ended -> start_again()
#endif
        :: else -> REACHED(copied, a_twin_builds_on_its_own_write); go_on()
        fi
     :: else -> start_again()
     fi
  fi
}

#define MAY_WRITE (prepared < WRITES && !my.closed)

/* Both twins may send a write that was prepared before the copy. The store applies it once, and
   only the twin whose request it applied can get the acknowledgement. */
proctype keeper(byte me) {
  byte wall;
  bool had_ended;
end:
  do
  :: atomic { my.state == IDLE && MAY_WRITE && MAX(slot.mark, floor) < TICKS -> claim_node() }
  :: atomic { my.state == KNOWN && MAY_WRITE -> renew() }
  :: atomic { my.state == KNOWN && MAY_WRITE -> release() }
  :: atomic {
       my.state == PREPARED ->
       if
       :: MATCHES(slot, my.base) ->
          store(my.desired);
          if
          :: my.checked == lost && !my.closed -> acknowledge()
          :: give_up()
          fi
#ifdef LATE
       :: late_desired.claim == 0 ->
          copy(late_base, my.base); copy(late_desired, my.desired); give_up()
#endif
       :: give_up()
       fi;
       copy(my.desired, nothing)
     }
  :: atomic { my.state == IN_DOUBT || my.state == KNOWN && my.checked != lost -> reread() }
  :: atomic {
       !my.closed && MAX(MAX(my.from, my.unused), LEAST_WALL) <= watched && watched < my.until ->
       MUST(twin_stops, !saw_twin[me]);
       mint(); my.unused = watched + 1
     }
  od
}

active proctype snapshot() {
end:
  atomic {
    prepared > 0 && !twin[ORIGINAL].closed ->
#define SAME(member) twin[COPY].member = twin[ORIGINAL].member
    SAME(state); SAME(claims); SAME(holding); SAME(from); SAME(until); SAME(writes); SAME(sent);
    SAME(ended); SAME(unused); SAME(checked); SAME(restored);
    copy(twin[COPY].base, twin[ORIGINAL].base); copy(twin[COPY].desired, twin[ORIGINAL].desired);
#ifndef EARLY
    resumed_at = twin[COPY].until;
#endif
#if defined(LOSS) && !defined(WITHOUT_STORE_CLOCK_PAST_GRANT)
    /* This is an assumption. A loss can erase the write that would tell one twin of the other. */
    passed = MAX(passed, resumed_at);
#endif
    copied = true
  }
}

/* A newcomer claims the node and mints the watched ID in one step. */
active proctype newcomer() {
end:
  atomic {
    prepared > 0 && MAX(slot.mark, floor) <= watched ->
    wait_for_slot();
    slot.claim = 255; slot.nonce = 0; slot.writes++; slot.from = watched; slot.mark = watched + 1;
    slot.released = false; slot.author = BOTH;
    store(slot);
    mint()
  }
}

init {
  atomic {
    ANY(watched, 0, TICKS - 1);
    twin[ORIGINAL].state = IDLE;
    run keeper(ORIGINAL); run keeper(COPY)
  }
}
