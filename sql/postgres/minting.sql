-- An ID consists of this node and a position, which is its tick and sequence read as one number.
-- The sequence oncely_position holds the last position taken. IDs differ because a position that
-- was handed out either stays behind that sequence, or is skipped as spent (see leaps.sql). Only
-- oncely_advance() sets the sequence, and oncely_gate is odd while it does so.

CREATE OR REPLACE FUNCTION @schema@.oncely_clock() RETURNS bigint  -- ms since the layout's epoch
LANGUAGE sql VOLATILE
RETURN floor(date_part('epoch', clock_timestamp()) * 1000)::bigint - (@epoch_ms@);

-- oncely_ms() gives the time of a position's tick, and oncely_first() the first position at a time.
CREATE OR REPLACE FUNCTION @schema@.oncely_ms(taken bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN (taken >> @sequence_bits@) * @tick_ms@;

CREATE OR REPLACE FUNCTION @schema@.oncely_first(ms bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN least(ms / @tick_ms@, @end_tick@) << @sequence_bits@;

-- The stamp changes whenever the state may have gone back: a promoted standby has another start
-- time, and a restored sequence has another OID. oncely_server holds the stamp of the last jump.
CREATE OR REPLACE FUNCTION @schema@.oncely_stamp(state regclass) RETURNS bigint
LANGUAGE sql STABLE
RETURN (date_part('epoch', pg_postmaster_start_time()) * 1000000)::bigint
       # (state::oid::bigint << 31);

-- Takes the next position, or the first of the clock's tick if that is higher. Only next_id() calls
-- it, and has set the search path already. Setting that again would cost as much as the jump.
CREATE OR REPLACE FUNCTION @schema@.oncely_advance() RETURNS bigint
LANGUAGE plpgsql VOLATILE
AS $body$
DECLARE
  previous bigint;
  taken bigint;
  now_ms bigint;
  ahead_ms bigint;
  new_server boolean;
  ignored boolean;  -- an assignment costs less than PERFORM, which starts the executor
BEGIN
  BEGIN
    -- A session's lock would outlive a cancel. This one ends with the block, however that ends.
    IF NOT pg_try_advisory_xact_lock(1869505379, @position@::regclass::oid::integer) THEN
      ignored := set_config('lock_timeout', '10s', true) IS NULL;  -- it ends with the block too
      ignored := pg_advisory_xact_lock(1869505379, @position@::regclass::oid::integer) IS NULL;
    END IF;
    -- Twice if a cancelled call left the gate closed.
    WHILE nextval(@gate@) % 2 = 0 LOOP END LOOP;

    -- Only a look, so that refused calls do not push the position further from the clock.
    previous := coalesce(pg_sequence_last_value(@position@), nextval(@position@) - 1);
    now_ms := @schema@.oncely_clock();
    IF now_ms < 0 THEN
      RAISE object_not_in_prerequisite_state USING
        MESSAGE = 'oncely: the clock is before the epoch of layout @layout@',
        HINT = 'Correct the server''s clock.';
    END IF;
    new_server := pg_sequence_last_value(@server@)
                  IS DISTINCT FROM @schema@.oncely_stamp(@position@);
    -- A dump reads the sequences one by one, so it can hold a gap that a return has since used.
    IF new_server AND previous < pg_sequence_last_value(@gap_end@) THEN
      PERFORM setval(@gap_end@, 0);
    END IF;
    IF @schema@.oncely_ms(previous) - now_ms > @leap_ms@
       AND NOT @schema@.oncely_is_spent(now_ms) THEN
      previous := @schema@.oncely_return(previous, now_ms);
    END IF;

    -- A new server starts above all that the old one can have borrowed.
    taken := greatest(previous + 1, @schema@.oncely_first(
      CASE WHEN new_server THEN now_ms + @max_drift_ms@ + @tick_ms@ ELSE now_ms END));
    IF taken <= coalesce(pg_sequence_last_value(@spent_end@), -1)
       AND taken >= pg_sequence_last_value(@spent_start@) THEN
      taken := pg_sequence_last_value(@spent_end@) + 1;
    END IF;
    ahead_ms := @schema@.oncely_ms(taken) - now_ms;
    IF ahead_ms > @max_ahead_ms@ AND @schema@.oncely_is_spent(now_ms) THEN
      -- The clock is passing through the spent range, so IDs count on above it. The clock does not
      -- bound what an old server took there, so a new one leaves room.
      IF new_server THEN
        taken := greatest(taken, @schema@.oncely_first(now_ms + ahead_ms + @leap_ms@ + @tick_ms@));
      END IF;
      -- The range grows with them, or the clock would leave it while they are still far ahead.
      PERFORM setval(@spent_end@, taken);
      ahead_ms := 0;
    END IF;
    IF taken >> @sequence_bits@ >= @end_tick@ THEN
      RAISE sequence_generator_limit_exceeded USING
        MESSAGE = 'oncely: layout @layout@ ends at @end@',
        HINT = 'Check the server''s clock. If it is right, another layout is needed. That '
               'can repeat these IDs, so give its IDs a column of their own.';
    END IF;
    IF ahead_ms > @max_ahead_ms@ THEN
      RAISE object_not_in_prerequisite_state USING
        MESSAGE = format('oncely: the clock is %s ms behind the IDs already minted', ahead_ms),
        HINT = format('Correct the server''s clock, or wait for it. If it is right now and was '
                      'more than @leap@ ahead, the owner can call %s.oncely_declare_unused() with '
                      'the earliest time that it wrongly showed. Never lower oncely_position.',
                      @schema_text@);
    END IF;
    taken := setval(@position@, taken);
    -- A new server's leap is no gap, since the old server may have minted there.
    IF new_server THEN
      PERFORM setval(@server@, @schema@.oncely_stamp(@position@));
    ELSIF @schema@.oncely_ms(taken - previous) > @leap_ms@ THEN
      PERFORM @schema@.oncely_note_leap(previous, taken);
    END IF;

    ignored := nextval(@gate@) IS NULL;
    -- Rolling the block back frees the lock now rather than at commit. Sequences stay as they are.
    RAISE SQLSTATE 'OY000';
  EXCEPTION WHEN SQLSTATE 'OY000' THEN
    NULL;
  END;
  IF ahead_ms > @max_drift_ms@ THEN
    PERFORM pg_sleep((ahead_ms - @max_drift_ms@) / 1000.0);
  END IF;
  RETURN taken;
END
$body$;
REVOKE ALL ON FUNCTION @schema@.oncely_advance() FROM PUBLIC;

-- Runs as its owner, so that no caller needs the right to set the sequences.
CREATE OR REPLACE FUNCTION @schema@.next_id() RETURNS bigint
LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $body$
DECLARE
  tick bigint := pg_sequence_last_value(@position@) >> @sequence_bits@;
  now_ms bigint := @schema@.oncely_clock();
  gate bigint;
  logged boolean;
  taken bigint;
BEGIN
  -- While the last ID's tick is still good, no lock is needed.
  IF tick >= now_ms / @tick_ms@ THEN
    gate := pg_sequence_last_value(@gate@);
    -- Whether this transaction has already kept a nextval of this schema, and so checked the stamp.
    logged := current_setting('oncely.logged', true) IS NOT DISTINCT FROM @schema_text@;
    IF gate % 2 = 0 AND tick < @end_tick@ AND tick * @tick_ms@ <= now_ms + @max_drift_ms@
       AND (logged OR pg_sequence_last_value(@server@) = @schema@.oncely_stamp(@position@)) THEN
      taken := nextval(@position@);
    END IF;
  END IF;
  -- Unless the gate was open all along, a setval may hand this position out again.
  IF (taken IS NOT NULL AND taken >> @sequence_bits@ = tick
      AND (taken > coalesce(pg_sequence_last_value(@spent_end@), -1)
           OR taken < pg_sequence_last_value(@spent_start@))
      AND gate = pg_sequence_last_value(@gate@)) IS NOT TRUE THEN
    taken := @schema@.oncely_advance();
  ELSIF NOT logged THEN
    -- A nextval seldom writes WAL, and a commit without WAL flushes nothing, so a crash could undo
    -- this position. A setval always writes, and one in a transaction is enough.
    PERFORM setval(@flush@, 1), set_config('oncely.logged', @schema_text@, true);
  END IF;
  RETURN ((taken >> @sequence_bits@) << @time_shift@) | (@node@::bigint << @node_shift@)
         | ((taken & @sequence_mask@) << @sequence_shift@);
END
$body$;
