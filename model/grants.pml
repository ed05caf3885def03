/*
 * Clients that get their grants from a stateless service (docs/wire.md), for SPIN.
 *
 * A call is one request on its way through the network and an instance, and then its reply. It
 * copies the request, reads a slot, makes a CAS and delivers the reply. Any time may pass between
 * these steps, and the call may be dropped after any of them. Two calls may copy the same request,
 * and a reply may be delivered many times and to any client. So requests and replies can be lost,
 * late and doubled, and an instance can die at any step.
 *
 * Every clock may read any tick at any time, so the service may take any node for free. Deadlines
 * and the drift only forbid steps, and are left out. A tick holds one ID. The store loses no write.
 *
 * Each WITHOUT_ switch takes one guard away, and SPIN must then find a counterexample.
 */

#include "common.pml"

#ifndef CLIENTS
#define CLIENTS 2
#endif
#ifndef CALLS
#define CALLS 2 /* This many calls may be under way at once. */
#endif
#ifndef NODES
#define NODES 1
#endif
#ifndef TICKS
#define TICKS 2 /* The ticks from 0 to TICKS - 1 can be minted. */
#endif
#ifndef WRITES
#define WRITES 3 /* This many writes may be prepared. */
#endif
/* UNKNOWN adds writes whose outcome the service does not learn, and which may land at any time.
   TWIN makes the last client a copy of the first. The copy is made at any step, and its wall clock
   then never reads less than the end of the grant that it was copied with. */

bool no_id_repeats = true, no_replies_overlap = true;

#define BIT(number) (1 << (number))
#define HAS(set, number) (((set) >> (number) & 1) == 1)

typedef Slot {
  byte mark;
  byte token /* This is 0 if the slot was released or never claimed. */
}

typedef Receipt {
  byte node;
  byte from;  /* The claim began here. */
  byte until;
  byte tokens /* These are the last acknowledged write and later unknown ones, as a set of bits. */
}

inline copy(to, source) {
  to.node = source.node; to.from = source.from; to.until = source.until; to.tokens = source.tokens
}

typedef Client {
  bit running;
  bit closed;
  byte node;
  byte from;
  byte until;
  byte first_unused;
  byte least_wall; /* The wall clock reads at least this. */
  Receipt receipt
}

mtype = { GRANT, RELEASE, REFUSAL }

typedef Call {
  mtype request; /* This is 0 once the request has been handled. */
  mtype reply;   /* This is 0 until there is a reply. */
  byte awaited;  /* These clients would accept the call's nonce, as a set of bits. */
  Receipt receipt;
  byte unused;   /* A release asks for this mark. */
  bit writing;   /* A CAS of the receipt's node is on its way to the store. */
  Slot base;
  Slot desired;
#ifdef WITHOUT_FRESH_REPLIES
  byte answered; /* These were the tokens of the request's receipt. */
#endif
  bit continued;
  byte from      /* The reply gives the ticks from here to the receipt's `until`. */
}

Slot slot[NODES];
Client client[CLIENTS];
Call call[CALLS];
Receipt no_receipt;
byte prepared;

/* Watching one freely chosen ID finds any repeat, with far fewer states than recording all IDs.
   That ID is on node 0, since all nodes are alike. */
byte watched;
bool minted;
bool promised; /* A reply has given the watched ID, and no release has given it back. */
bool released;

#define COVERS(node, from, until) ((node) == 0 && (from) <= watched && watched < (until))

inline mint() {
  MUST(no_id_repeats, !minted);
  REACHED(released, a_released_tick_is_minted);
  minted = true
}

inline promise() { MUST(no_replies_overlap, !promised); promised = true }

/* ---- The service ---- */

#define it call[me]
#define its_slot slot[it.receipt.node]
#define SHOWS_RECEIPT (its_slot.token != 0 && HAS(it.receipt.tokens, its_slot.token))

inline forget_write() {
  it.writing = false; it.base.mark = 0; it.base.token = 0; it.desired.mark = 0; it.desired.token = 0
}

inline drop() {
  forget_write(); copy(it.receipt, no_receipt);
#ifdef WITHOUT_FRESH_REPLIES
  it.answered = 0;
#endif
  it.request = 0; it.reply = 0; it.awaited = 0; it.unused = 0; it.continued = false; it.from = 0
}

/* The other twin may have minted in any tick of the grant that the wall clock has passed. */
inline copy_request(sender) {
  copy(it.receipt, client[sender].receipt);
  if
  :: client[sender].closed ->
     it.request = RELEASE;
#ifdef WITHOUT_RELEASE_AT_CLIENT_CLOCK
     it.unused = client[sender].first_unused
#else
     ANY(it.unused, MAX(client[sender].first_unused, client[sender].least_wall), TICKS)
#endif
  :: else -> it.request = GRANT; it.awaited = BIT(sender)
  fi
}

inline read_slot() {
  prepared++; it.writing = true; it.base.mark = its_slot.mark; it.base.token = its_slot.token
}

inline prepare_renewal() {
  read_slot();
  it.continued = true;
#ifdef WITHOUT_FRESH_REPLIES
  it.answered = it.receipt.tokens;
#endif
#ifdef WITHOUT_TOKEN_FOR_EACH_WRITE
  it.desired.token = it.base.token;
#else
  it.desired.token = prepared;
#endif
  ANY(it.desired.mark, MAX(it.base.mark, it.receipt.until), TICKS)
}

/* The service may claim even if it could have continued, as it would after a stale read. */
inline prepare_claim() {
  ANY(it.receipt.node, 0, NODES - 1);
  read_slot();
  ANY(it.receipt.from, it.base.mark, TICKS);
  it.receipt.until = it.receipt.from; it.receipt.tokens = 0;
  it.desired.token = prepared;
  ANY(it.desired.mark, it.receipt.from, TICKS)
}

inline prepare_release() {
  read_slot();
#ifdef WITHOUT_RELEASE_ABOVE_FROM
  it.desired.mark = MIN(it.unused, it.base.mark);
#else
  it.desired.mark = MAX(it.receipt.from, MIN(it.unused, it.base.mark));
#endif
  it.unused = 0
}

#ifdef WITHOUT_CAS_IN_SERVICE
#define UNCHANGED true
#else
#define UNCHANGED (its_slot.mark == it.base.mark && its_slot.token == it.base.token)
#endif

inline store() { its_slot.mark = it.desired.mark; its_slot.token = it.desired.token }

inline reply_with_grant() {
  REACHED(it.continued && it.base.mark > it.receipt.until, an_unknown_write_is_continued);
  it.request = 0; it.reply = GRANT; it.from = it.receipt.until;
  it.receipt.until = it.desired.mark; it.receipt.tokens = BIT(it.desired.token);
  if
  :: COVERS(it.receipt.node, it.from, it.receipt.until) -> promise()
  :: else
  fi
}

inline reply_with_refusal() {
  it.request = 0; it.reply = REFUSAL; it.continued = false;
  it.receipt.tokens = it.receipt.tokens | BIT(it.desired.token)
}

inline note_release() {
  if
  :: COVERS(it.receipt.node, MAX(it.receipt.from, it.desired.mark), it.receipt.until) ->
     promised = false; released = true
  :: else
  fi
}

#define MAY_READ(kind) (it.request == kind && !it.writing && prepared < WRITES)
#define IDLE (it.request == 0 && it.reply == 0)

proctype service(byte me) {
  byte sender;
end:
  do
  :: atomic {
       IDLE && prepared < WRITES ->
       ANY(sender, 0, CLIENTS - 1);
       if
       :: client[sender].running -> copy_request(sender)
       :: else
       fi;
       sender = 0
     }
#ifdef WITHOUT_CONTINUATION_CHECK
  :: atomic { MAY_READ(GRANT) && it.receipt.tokens != 0 -> prepare_renewal() }
#else
  :: atomic { MAY_READ(GRANT) && SHOWS_RECEIPT -> prepare_renewal() }
#endif
  :: atomic { MAY_READ(GRANT) -> prepare_claim() }
#ifdef WITHOUT_TOKEN_CHECK_IN_RELEASE
  :: atomic { MAY_READ(RELEASE) && it.receipt.tokens != 0 -> prepare_release() }
#else
  :: atomic { MAY_READ(RELEASE) && SHOWS_RECEIPT -> prepare_release() }
#endif
  :: atomic {
       it.writing && UNCHANGED ->
       store();
       if
       :: it.request == GRANT -> reply_with_grant(); forget_write()
       :: it.request == RELEASE -> note_release(); drop()
       :: else -> forget_write() /* The service has already given up on this write. */
       fi
     }
#ifdef UNKNOWN
  :: atomic {
       it.writing && it.request == GRANT ->
#ifdef WITHOUT_WAITING_FOR_ACKNOWLEDGEMENT
       reply_with_grant()
#else
       reply_with_refusal()
#endif
     }
#endif
#ifdef WITHOUT_FRESH_REPLIES
  /* The service takes a request with the same receipt for a retry, and answers as it did before. */
  :: atomic {
       it.reply == GRANT && it.continued ->
       ANY(sender, 0, CLIENTS - 1);
       it.awaited = (client[sender].receipt.tokens == it.answered -> BIT(sender) : it.awaited);
       sender = 0
     }
#endif
  :: atomic { !IDLE -> drop() }
  od
}

/* ---- The clients ---- */

#define my client[me]

#ifdef WITHOUT_NONCE
#define ACCEPTS(reply) true
#else
#define ACCEPTS(reply) HAS(reply.awaited, me)
#endif

#ifdef WITHOUT_COMPARING_FROM
#define CONTINUES(reply) (reply.receipt.node == my.node)
#else
#define CONTINUES(reply) \
  (reply.continued && reply.receipt.node == my.node && reply.from == my.until)
#endif

#ifdef WITHOUT_SEALING
#define MAY_MINT my.running
#else
#define MAY_MINT (my.running && !my.closed)
#endif

inline take_grant(reply) {
  REACHED(CONTINUES(reply) && my.least_wall > 0 && reply.receipt.until > my.until,
          the_copy_keeps_the_node);
  REACHED(my.node != reply.receipt.node && my.until > my.from, a_client_changes_its_node);
  if
  :: CONTINUES(reply) && my.until > 0 ->
     REACHED(reply.receipt.until > my.until, a_grant_is_continued)
  :: else -> my.node = reply.receipt.node; my.from = reply.from
  fi;
  my.until = reply.receipt.until
}

/* A client that has taken a reply uses a new nonce. Giving up on a request needs no step of its
   own, since the client may simply never take that reply. */
inline change_nonce() {
  for (index : 0 .. CALLS - 1) { call[index].awaited = call[index].awaited & ~BIT(me) }
}

proctype generator(byte me) {
  byte index;
end:
  do
  :: atomic {
       my.running && !my.closed ->
       ANY(index, 0, CALLS - 1);
       if
       :: call[index].reply != 0 && ACCEPTS(call[index]) ->
          copy(my.receipt, call[index].receipt);
          if
          :: call[index].reply == GRANT -> take_grant(call[index])
          :: true /* A client may keep the receipt and still turn the grant down. */
          fi;
          change_nonce()
       :: else
       fi;
       index = 0
     }
  :: atomic {
       MAY_MINT && COVERS(my.node, MAX(MAX(my.from, my.first_unused), my.least_wall), my.until) ->
       mint(); my.first_unused = watched + 1
     }
  /* A closing client still takes the receipt of a request under way. That is the same as taking the
     reply first and minting nothing in it. */
  :: atomic { my.receipt.tokens != 0 && !my.closed -> my.closed = true; change_nonce(); index = 0 }
  od
}

#ifdef TWIN
#define original client[0]
#define twin client[CLIENTS - 1]

/* A reply that has arrived but has not been handled is copied too. */
active proctype snapshot() {
  byte index;
end:
  atomic {
    original.receipt.tokens != 0 && !original.closed ->
    twin.running = true; twin.node = original.node; twin.from = original.from;
    twin.until = original.until; twin.first_unused = original.first_unused;
    copy(twin.receipt, original.receipt);
    twin.least_wall = original.until;
    for (index : 0 .. CALLS - 1) {
      if
      :: call[index].reply != 0 && HAS(call[index].awaited, 0) ->
#ifndef WITHOUT_WAKING_AFTER_COPIED_REPLY
         /* This is an assumption. The grant that must have ended includes such a reply. */
         twin.least_wall = MAX(twin.least_wall, call[index].receipt.until);
#endif
         call[index].awaited = call[index].awaited | BIT(CLIENTS - 1)
      :: else
      fi
    }
    index = 0
  }
}
#endif

/* An embedded generator claims node 0 and mints the watched ID in one step. */
active proctype newcomer() {
end:
  atomic {
    prepared > 0 && slot[0].mark <= watched ->
    slot[0].mark = watched + 1; slot[0].token = WRITES + 1;
    promise(); mint()
  }
}

init {
  byte index;
  atomic {
    ANY(watched, 0, TICKS - 1);
    for (index : 0 .. CLIENTS - 1) { client[index].running = true; run generator(index) }
#ifdef TWIN
    twin.running = false;
#endif
    for (index : 0 .. CALLS - 1) { run service(index) }
  }
}
