-- An ID is this node plus a position: its tick and sequence, read as one number. The sequence
-- oncely_position holds the last position taken, so IDs differ as long as it never goes back over
-- one that was handed out. Only oncely_advance() sets it, and oncely_gate is odd while it does.

CREATE OR REPLACE FUNCTION @schema@.oncely_clock() RETURNS bigint  -- ms since the layout's epoch
LANGUAGE sql VOLATILE
RETURN floor(date_part('epoch', clock_timestamp()) * 1000)::bigint - (@epoch_ms@);

-- Takes the next position, or the first of the clock's tick if that is higher.
CREATE OR REPLACE FUNCTION @schema@.oncely_advance() RETURNS bigint
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp SET lock_timeout = '10s'
AS $body$
DECLARE
  taken bigint;
  now_ms bigint;
  ahead_ms bigint;
  ignored boolean;  -- an assignment costs less than PERFORM, which starts the executor
BEGIN
  BEGIN
    -- A session's lock would outlive a cancel. This one ends with the block, however that ends.
    ignored := pg_advisory_xact_lock(1869505379, @position@::regclass::oid::integer) IS NULL;
    -- Twice if a cancelled call left the gate closed.
    WHILE nextval(@gate@) % 2 = 0 LOOP END LOOP;

    -- Only a look, so that refused calls do not push the position further from the clock.
    taken := coalesce(pg_sequence_last_value(@position@) + 1, nextval(@position@));
    now_ms := @schema@.oncely_clock();
    IF now_ms < 0 THEN
      RAISE object_not_in_prerequisite_state USING
        MESSAGE = 'oncely: the clock is before the epoch of layout @layout@',
        HINT = 'Correct the server''s clock.';
    END IF;
    IF greatest(taken >> @sequence_bits@, now_ms / @tick_ms@) >= @end_tick@ THEN
      RAISE sequence_generator_limit_exceeded USING
        MESSAGE = 'oncely: layout @layout@ ends at @end@',
        HINT = 'Check the server''s clock. If it is right, move to a layout with more time.';
    END IF;
    taken := greatest(taken, (now_ms / @tick_ms@) << @sequence_bits@);
    ahead_ms := (taken >> @sequence_bits@) * @tick_ms@ - now_ms;
    IF ahead_ms > @max_drift_ms@ + @max_wait_ms@ + @tick_ms@ THEN
      RAISE object_not_in_prerequisite_state USING
        MESSAGE = format('oncely: the clock is %s ms behind the IDs already minted', ahead_ms),
        HINT = 'Correct the server''s clock, or wait for it. Never lower oncely_position.';
    END IF;
    taken := setval(@position@, taken);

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
  gate bigint := pg_sequence_last_value(@gate@);
  tick bigint := pg_sequence_last_value(@position@) >> @sequence_bits@;
  now_ms bigint := @schema@.oncely_clock();
  taken bigint;
BEGIN
  -- While the last ID's tick is still good, no lock is needed.
  IF gate % 2 = 0 AND tick >= now_ms / @tick_ms@ AND tick < @end_tick@
     AND tick * @tick_ms@ <= now_ms + @max_drift_ms@ THEN
    taken := nextval(@position@);
  END IF;
  -- Unless the gate was open all along, a setval may hand this position out again.
  IF (taken >> @sequence_bits@ = tick
      AND gate = pg_sequence_last_value(@gate@)) IS NOT TRUE THEN
    taken := @schema@.oncely_advance();
  ELSIF current_setting('oncely.logged', true) IS DISTINCT FROM 'on' THEN
    -- A nextval seldom writes WAL, and a commit without WAL flushes nothing, so a crash could undo
    -- this position. A setval always writes, and one in a transaction is enough.
    PERFORM setval(@flush@, 1), set_config('oncely.logged', 'on', true);
  END IF;
  RETURN ((taken >> @sequence_bits@) << @time_shift@) | (@node@::bigint << @node_shift@)
         | ((taken & @sequence_mask@) << @sequence_shift@);
END
$body$;
