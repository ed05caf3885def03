/*
 * A store that can lose writes, and the readers that keep its floor record. failover.pml and
 * ceiling.pml include this file. Each first defines WRITES, its records as `Data`, and `copy`.
 *
 * FAILOVERS is how often the store changes. SIBLINGS makes the second change a promotion that shows
 * the same incarnation as the first. LOSSLESS adds promotions that lose nothing, and the setting
 * `--failover lossless`. SLOW_READER lets one write of the floor record land at any later time.
 */

#ifndef FAILOVERS
#define FAILOVERS 1
#endif
#ifndef TIME
#define TIME 5 /* The store's clocks run from 0 to TIME. */
#endif
#ifndef L
#define L 1 /* This is the lease plus the drift. */
#endif
#define T 1 /* This is the clock tolerance. */
#define K 1 /* The servers' clocks agree within this skew. */

typedef Floor {
  byte incarnation;
  byte loss;     /* Each loss gets a fresh id. */
  bit pending;   /* The loss is recorded, but the floor has not been raised for it yet. */
  byte floor;
  byte lost_at   /* This was the store's clock when the floor was raised. */
}

inline copy_floor(to, source) {
  to.incarnation = source.incarnation; to.loss = source.loss; to.pending = source.pending;
  to.floor = source.floor; to.lost_at = source.lost_at
}

Data data, no_data;
Floor record, no_record;
byte incarnation, server;
byte S;      /* This is the clock of the server in charge. */
byte latest; /* This is the latest time that an earlier server's clock has shown. */
byte failovers, loss_ids;

/* Only a write to `data` gives anything out, so a run ends with the last one. */
byte writes;
#define RUNNING (writes < WRITES)

/* An incarnation has two parts. A lossless promotion changes only the lower one. */
#define RESTORES(it) ((it) / 4)

/* A read counts only if this holds. The reader has then checked this incarnation and server. */
#define CHECKED (record.incarnation == incarnation && !record.pending)

/* This holds if a write's reply shows the incarnation and server that its sender has checked. */
#ifdef WITHOUT_CHECKING_INCARNATION
#define AS_CHECKED (checked_server == server)
#elif defined(WITHOUT_CHECKING_SERVER)
#define AS_CHECKED (checked_incarnation == incarnation)
#else
#define AS_CHECKED (checked_incarnation == incarnation && checked_server == server)
#endif

active proctype clock() {
end:
  do
  :: d_step { RUNNING && S < TIME -> S++ }
  od
}

/* ---- Failovers ---- */

/* Each failover goes back to a backup of its own, which is any state before it. */
Data old_data[FAILOVERS];
Floor old_record[FAILOVERS];

/* This follows every write. */
inline back_up() {
  if
  :: RUNNING && failovers == 0 -> copy(old_data[0], data); copy_floor(old_record[0], record)
  :: true
  fi;
#if FAILOVERS > 1
  if
#ifdef SIBLINGS
  :: RUNNING && failovers == 0 -> /* Both are standbys of the first primary. */
#else
  :: RUNNING && failovers < 2 ->
#endif
     copy(old_data[1], data); copy_floor(old_record[1], record)
  :: true
  fi
#endif
}

inline lose_writes() { copy(data, old_data[failovers]); copy_floor(record, old_record[failovers]) }

/* A new incarnation keeps the server's name, as it does after a restore, since a new name would
   only make the change easier to notice. The clock may still jump, as if the server had changed. */
active proctype failover() {
end:
  do
  :: atomic {
       RUNNING && failovers < FAILOVERS ->
       if
#ifdef SIBLINGS
       :: failovers == 1 -> server++; lose_writes()
       :: else -> incarnation = incarnation + 4; lose_writes()
#else
       :: incarnation = incarnation + 4; lose_writes()
#endif
#ifdef LOSSLESS
       :: incarnation++; server++;
#ifdef WITHOUT_SYNCHRONOUS_STANDBY /* The operator has declared failovers lossless, wrongly. */
          lose_writes()
#endif
#endif
       fi;
       copy(old_data[failovers], no_data); copy_floor(old_record[failovers], no_record);
       failovers++;
       latest = MAX(latest, S);
       S = MAX(latest, K) - K; /* The clock can catch up before anyone reads it. */
       latest = (failovers < FAILOVERS -> latest : 0)
     }
  od
}

/* ---- The floor record ---- */

inline raise_floor(it) {
#ifndef WITHOUT_RAISING_FLOOR
  it.floor = MAX(it.floor, S + L + 3 * T);
#endif
  it.lost_at = S;
  it.pending = false
}

/* A reader that finds CHECKED false writes this amended record. Recording a loss takes two writes.
   A single write could land late on a sibling standby, which would then pass as checked although
   its floor is long past. */
inline amend(it) {
  if
  :: it.incarnation == incarnation -> raise_floor(it)
#ifdef LOSSLESS
  :: it.incarnation != incarnation && RESTORES(it.incarnation) == RESTORES(incarnation)
#endif
  :: else ->
#ifdef WITHOUT_FRESH_LOSS_ID
     it.loss++;
#else
     loss_ids++; it.loss = loss_ids;
#endif
#ifdef WITHOUT_TWO_FLOOR_WRITES
     raise_floor(it)
#else
     it.pending = true
#endif
  fi;
  it.incarnation = incarnation
}

active proctype reader() {
end:
  do
  :: atomic { RUNNING && !CHECKED -> amend(record); back_up() }
  od
}

#ifdef SLOW_READER
active proctype slow_reader() {
  Floor expected, desired;
end:
  atomic {
    RUNNING && !CHECKED ->
    copy_floor(expected, record); copy_floor(desired, record); amend(desired)
  }
end_in_flight:
  atomic {
    RUNNING && record.incarnation == expected.incarnation && record.loss == expected.loss &&
    record.pending == expected.pending && record.floor == expected.floor &&
    record.lost_at == expected.lost_at ->
    copy_floor(record, desired); back_up();
    copy_floor(expected, no_record); copy_floor(desired, no_record)
  }
}
#endif
