-- Installs Oncely's functions in PostgreSQL 14 or later. Printed by `oncely sql postgres`.
-- It is one statement, so it does everything or nothing, through psql or any driver.
DO $install$
DECLARE
  callers_path pg_catalog.text := pg_catalog.current_setting('search_path');
  callers_role pg_catalog.text := pg_catalog.current_setting('role');
  installed record;
  old_format integer := 0;
  owner_name pg_catalog.text;
  clash pg_catalog.text;
BEGIN
PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
PERFORM pg_advisory_xact_lock(1869505379, 0);  -- one installation at a time

IF to_regnamespace(@schema_text@) IS NULL THEN
  CREATE SCHEMA @schema@;
END IF;

IF to_regclass(@settings@) IS NULL THEN
  SELECT min(oid::regprocedure::text) INTO clash FROM pg_proc
  WHERE pronamespace = to_regnamespace(@schema_text@)
    AND proname IN ('next_id', 'id_time', 'id_node', 'id_sequence', 'first_id', 'last_id',
                    'uuid7', 'uuid_time');
  IF clash IS NOT NULL THEN
    RAISE duplicate_function USING
      MESSAGE = format('oncely: %s exists, and this script did not install it', clash),
      HINT = 'Choose another --schema, or rename that function.';
  END IF;
  -- CACHE must be 1, or connections would hold values that a setval cannot take back.
  CREATE SEQUENCE @schema@.oncely_position MINVALUE 0 CACHE 1;
  CREATE SEQUENCE @schema@.oncely_gate CACHE 1;
  CREATE SEQUENCE @schema@.oncely_flush;
  COMMENT ON SEQUENCE @schema@.oncely_position IS 'Oncely: node @node@ of layout @layout@';
ELSE
  SELECT * INTO STRICT installed FROM @schema@.oncely_settings;
  old_format := installed.format;
  IF old_format NOT IN (1, 2) THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('oncely: schema %s has format %s, and this script knows only 1 and 2',
                       @schema_text@, old_format),
      HINT = 'Print the script with a newer oncely.';
  END IF;
  IF (installed.node, installed.epoch_ms, installed.tick_ms, installed.time_bits,
      installed.node_bits, installed.sequence_bits, installed.node_shift)
     <> (@node@, @epoch_ms@, @tick_ms@, @time_bits@, @node_bits@, @sequence_bits@,
         @node_shift@) THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('oncely: schema %s is node %s of layout %s, not node %s of layout %s',
                       @schema_text@, installed.node, installed.layout, @node@, '@layout@'),
      HINT = 'Nothing was changed. Give the same --layout and --node. A further shard needs '
             'another --schema, the same --layout, and a --node that nothing else uses.';
  END IF;
  IF num_nulls(to_regclass(@position@), to_regclass(@gate@), to_regclass(@flush@)) > 0
     OR old_format = 2 AND num_nulls(
       to_regclass(@gap_start@), to_regclass(@gap_end@), to_regclass(@server@),
       to_regclass(@spent_start@), to_regclass(@spent_end@)) > 0 THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('oncely: schema %s has lost a sequence that holds its state', @schema_text@),
      HINT = 'Restore it, or install in another --schema, with the same --layout and a --node '
             'that nothing else uses.';
  END IF;
END IF;

-- next_id() runs as its owner, who must therefore own what an upgrade by another role adds.
SELECT pg_get_userbyid(proowner) INTO owner_name FROM pg_proc
WHERE oid = to_regprocedure(@schema_text@ || '.next_id()') AND old_format = 1
  AND pg_get_userbyid(proowner) <> current_user;
IF owner_name IS NOT NULL THEN
  PERFORM set_config('role', owner_name, true);
END IF;

-- This leaves format 1's sequences alone, so other connections can mint meanwhile.
IF old_format < 2 THEN
  -- The settings are a view, so that a dump without data includes them.
  CREATE OR REPLACE VIEW @schema@.oncely_settings AS
    SELECT 2 AS format, @node@ AS node, text '@layout@' AS layout,
           bigint '@epoch_ms@' AS epoch_ms, bigint '@tick_ms@' AS tick_ms,
           @time_bits@ AS time_bits, @node_bits@ AS node_bits,
           @sequence_bits@ AS sequence_bits, @node_shift@ AS node_shift;
  -- These exist already where a dump of format 1 was restored over format 2.
  CREATE SEQUENCE IF NOT EXISTS @schema@.oncely_gap_start MINVALUE 0;
  CREATE SEQUENCE IF NOT EXISTS @schema@.oncely_gap_end MINVALUE 0;
  CREATE SEQUENCE IF NOT EXISTS @schema@.oncely_spent_start MINVALUE 0;
  CREATE SEQUENCE IF NOT EXISTS @schema@.oncely_spent_end MINVALUE 0;
  CREATE SEQUENCE IF NOT EXISTS @schema@.oncely_server MINVALUE -9223372036854775808;
END IF;
IF old_format = 0 THEN
  GRANT SELECT ON @schema@.oncely_settings TO PUBLIC;
END IF;

SELECT min(relnamespace::regnamespace::text) INTO clash FROM pg_class
WHERE relname = 'oncely_position' AND oid <> to_regclass(@position@)
  AND obj_description(oid, 'pg_class') = 'Oncely: node @node@ of layout @layout@';
IF clash IS NOT NULL THEN
  RAISE WARNING 'oncely: schema % is node @node@ too, so both will mint the same IDs', clash
    USING HINT = 'Unless their IDs never meet, drop this schema and give it a --node that '
                 'nothing else uses.';
END IF;

@minting@
@leaps@
@decoding@
@uuids@
IF old_format < 2 AND pg_sequence_last_value(@server@) IS NOT NULL THEN
  PERFORM setval(@gap_end@, 0);  -- format 1's functions may have minted in the gap
ELSIF old_format < 2 THEN
  -- The first gap starts no earlier than now. The position is not moved: this clock may be wrong.
  PERFORM setval(@gap_start@, @schema@.oncely_first(greatest(@schema@.oncely_clock(), 0))),
          setval(@server@, @schema@.oncely_stamp(@position@));
END IF;
IF owner_name IS NOT NULL THEN
  PERFORM set_config('role', callers_role, true);
END IF;
PERFORM set_config('search_path', callers_path, true);
END
$install$;
