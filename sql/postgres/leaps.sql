-- A clock that is wrongly ahead makes the position leap forward. Two ranges let it return later:
--
--   The gap is what a leap skipped. It lies strictly between oncely_gap_start and oncely_gap_end.
--   The spent range is what the wrong clock used. It is oncely_spent_start to oncely_spent_end.
--
-- Outside the spent range, no position that was handed out lies in the gap or above
-- oncely_position, and the gap never ends above oncely_position. A cancel or a crash can come
-- between any two setval calls, so each call alone keeps those statements true. The functions that
-- write are called only while oncely_gate is odd.

CREATE OR REPLACE FUNCTION @schema@.oncely_set_gap(gap_start bigint, gap_end bigint) RETURNS void
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp
AS $body$
BEGIN
  PERFORM setval(@gap_end@, 0);  -- so that the new start never pairs with the old end
  PERFORM setval(@gap_start@, gap_start);
  PERFORM setval(@gap_end@, gap_end);
END
$body$;

-- Records the gap of a leap. The position must already have moved from `previous` to `taken`.
CREATE OR REPLACE FUNCTION @schema@.oncely_note_leap(previous bigint, taken bigint) RETURNS void
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp
AS $body$
DECLARE
  gap_start bigint := pg_sequence_last_value(@gap_start@);
  gap_end bigint := pg_sequence_last_value(@gap_end@);
BEGIN
  IF gap_end IS NULL THEN
    -- The start is still the time of installation. Something else may have minted before that.
    previous := greatest(previous, gap_start);
  ELSIF gap_end - gap_start > taken - previous
        AND @schema@.oncely_ms(taken - gap_end) < @gap_kept_ms@ THEN
    RETURN;  -- a pause under a wrong clock must not replace the way back
  END IF;
  PERFORM @schema@.oncely_set_gap(previous, taken);
END
$body$;

-- Whether the clock is in the spent range, or near enough to borrow from it.
CREATE OR REPLACE FUNCTION @schema@.oncely_is_spent(now_ms bigint) RETURNS boolean
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp
AS $body$
BEGIN
  RETURN (now_ms BETWEEN @schema@.oncely_ms(pg_sequence_last_value(@spent_start@)) - @max_ahead_ms@
          AND @schema@.oncely_ms(pg_sequence_last_value(@spent_end@)) + @tick_ms@) IS TRUE;
END
$body$;

-- Returns the position above which minting continues. If the clock is in the gap, that position is
-- in the gap, and all from the gap's end to `previous` becomes spent. Otherwise it is `previous`.
CREATE OR REPLACE FUNCTION @schema@.oncely_return(previous bigint, now_ms bigint) RETURNS bigint
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp
AS $body$
DECLARE
  gap_end bigint := pg_sequence_last_value(@gap_end@);
  spent_start bigint := pg_sequence_last_value(@spent_start@);
  spent_end bigint := pg_sequence_last_value(@spent_end@);
  back bigint := greatest(pg_sequence_last_value(@gap_start@), @schema@.oncely_first(now_ms) - 1);
BEGIN
  IF (back + 1 < gap_end AND @schema@.oncely_ms(back) <= now_ms + @max_drift_ms@) IS NOT TRUE THEN
    RETURN previous;
  END IF;
  -- No later return can go below `back`, so a spent range that ends there can be forgotten.
  PERFORM setval(@gap_start@, back);
  PERFORM setval(@spent_start@, least(gap_end, CASE WHEN spent_end > back THEN spent_start END));
  PERFORM setval(@spent_end@, greatest(spent_end, previous));
  PERFORM setval(@gap_end@, 0);  -- the gap is about to be used
  RETURN back;
END
$body$;

-- The owner declares that no ID has a time between now and `until`. That span becomes the gap.
CREATE OR REPLACE FUNCTION @schema@.oncely_declare_unused(until timestamptz) RETURNS void
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp SET lock_timeout = '10s'
AS $body$
DECLARE
  until_ms numeric := floor(extract(epoch FROM until) * 1000) - (@epoch_ms@);
  last_ms bigint;
  now_ms bigint;
BEGIN
  -- The lock and the gate are handled as in oncely_advance().
  PERFORM pg_advisory_xact_lock(1869505379, @position@::regclass::oid::integer);
  LOOP EXIT WHEN nextval(@gate@) % 2 = 1; END LOOP;
  last_ms := @schema@.oncely_ms(pg_sequence_last_value(@position@));
  now_ms := @schema@.oncely_clock();
  IF (now_ms >= 0 AND last_ms - now_ms > @leap_ms@) IS NOT TRUE
     OR @schema@.oncely_is_spent(now_ms) THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = 'oncely: next_id() is not held up by IDs more than @leap@ ahead of the clock',
      HINT = 'Nothing was changed. Check the server''s clock, and wait if next_id() still fails.';
  END IF;
  IF (until_ms > now_ms + @leap_ms@ AND until_ms <= last_ms) IS NOT TRUE THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('oncely: the time must be more than @leap@ from now, and no later than '
                       'the last ID''s, which is %s', @schema@.oncely_time(last_ms + (@epoch_ms@))),
      HINT = 'Give the earliest time that the wrong clock showed. A later one can repeat IDs.';
  END IF;
  -- The gap starts above all that a right clock can have borrowed.
  PERFORM @schema@.oncely_set_gap(@schema@.oncely_first(now_ms + @max_drift_ms@ + @tick_ms@) - 1,
                                  @schema@.oncely_first(until_ms::bigint));
  PERFORM nextval(@gate@);
  RAISE SQLSTATE 'OY001';
EXCEPTION WHEN SQLSTATE 'OY001' THEN
  NULL;
END
$body$;

REVOKE ALL ON FUNCTION @schema@.oncely_set_gap(bigint, bigint),
  @schema@.oncely_note_leap(bigint, bigint), @schema@.oncely_is_spent(bigint),
  @schema@.oncely_return(bigint, bigint), @schema@.oncely_declare_unused(timestamptz) FROM PUBLIC;
