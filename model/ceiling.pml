/*
 * A ticket counter through failovers and restores that the store shows, for SPIN.
 *
 * With CEILING the counter has a ceiling that rises with the store's clock, and jumps to it after a
 * loss. Without CEILING it freezes until an operator raises it. store.pml has the store's settings.
 * A block holds one ticket, and the counter's mark is the last ticket given out.
 *
 * Each WITHOUT_ switch takes one guard away, and SPIN must then find a counterexample.
 */

#include "common.pml"

#ifndef WORKERS
#define WORKERS 2
#endif
#ifndef WRITES
#define WRITES 3 /* This many blocks may be written. */
#endif

typedef Data {
  byte mark;
  byte raised_at /* The side record holds the loss id at which the operator last raised the mark. */
}

inline copy(to, source) { to.mark = source.mark; to.raised_at = source.raised_at }

#include "store.pml"

bool no_ticket_repeats = true;
short given; /* These are the tickets given out, as a set of bits. */

#ifdef CEILING

#define C(time) (1 + (time)) /* The base and the rate are both 1. */

#ifdef WITHOUT_JUMP
#define JUMP 0
#elif defined(WITHOUT_SKEW_IN_JUMP)
#define JUMP C(record.lost_at)
#else
#define JUMP C(record.lost_at + T)
#endif
#define NEXT (MAX(data.mark, (record.loss == 0 -> 0 : JUMP)) + 1)

#ifdef WITHOUT_STAYING_UNDER_CEILING
#define ALLOWED true
#else
#define ALLOWED (NEXT <= C(S))
#endif

#else

#define NEXT (data.mark + 1)

#ifdef WITHOUT_FREEZE
#define ALLOWED true
#else
#define ALLOWED (data.raised_at == record.loss)
#endif

/* The operator's number is above every block reserved when the command reads the loss id. Each of
   the two writes may land in a later incarnation. */
active proctype operator() {
  byte number, loss;
end:
  do
  :: atomic {
       RUNNING && CHECKED && data.raised_at != record.loss ->
       loss = record.loss;
       do
       :: given >> number > 1 -> number++
       :: else -> break
       od
     }
#ifdef WITHOUT_COUNTER_BEFORE_SIDE_RECORD
     atomic { data.raised_at = loss; back_up() }
     atomic { data.mark = MAX(data.mark, number); back_up(); number = 0; loss = 0 }
#else
     atomic { data.mark = MAX(data.mark, number); back_up(); number = 0 }
#ifdef WITHOUT_READING_LOSS_FIRST
     atomic { data.raised_at = record.loss; back_up(); loss = 0 }
#else
     atomic { data.raised_at = loss; back_up(); loss = 0 }
#endif
#endif
  od
}

#endif

/* The read and the CAS are two steps, so the write may land in a later incarnation. The CAS
   compares only the mark, which a restore can bring back. */
active [WORKERS] proctype worker() {
  byte expected, ticket, checked_incarnation, checked_server;
end:
  do
  :: d_step {
       RUNNING && CHECKED && ALLOWED ->
       expected = data.mark; ticket = NEXT;
       checked_incarnation = incarnation; checked_server = server
     }
     atomic {
       if
       :: RUNNING && data.mark == expected ->
          writes++; data.mark = ticket; back_up();
          if
          :: AS_CHECKED ->
             MUST(no_ticket_repeats, (given >> ticket & 1) == 0);
             REACHED(given != 0 && failovers == FAILOVERS && record.loss != 0, tickets_resume);
             REACHED(given != 0 && failovers > 0 && record.loss == 0, a_promotion_freezes_nothing);
             given = given | 1 << ticket
          :: true /* The reply is lost, or shows another store. */
          fi
       :: true /* The write is refused or lost. */
       fi;
       expected = 0; ticket = 0; checked_incarnation = 0; checked_server = 0
     }
  od
}
