-- Installs Oncely's functions in PostgreSQL 14 or later. Printed by `oncely sql postgres`.
-- It is one statement, so it does everything or nothing, through psql or any driver.
DO $install$
DECLARE
  callers_path pg_catalog.text := pg_catalog.current_setting('search_path');
  installed record;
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
  -- A view, so that a dump without data has it too.
  CREATE VIEW @schema@.oncely_settings AS
    SELECT 1 AS format, @node@ AS node, text '@layout@' AS layout,
           bigint '@epoch_ms@' AS epoch_ms, bigint '@tick_ms@' AS tick_ms,
           @time_bits@ AS time_bits, @node_bits@ AS node_bits,
           @sequence_bits@ AS sequence_bits, @node_shift@ AS node_shift;
  GRANT SELECT ON @schema@.oncely_settings TO PUBLIC;
  -- With a cache, connections would hold values that a setval cannot take back.
  CREATE SEQUENCE @schema@.oncely_position MINVALUE 0 CACHE 1;
  CREATE SEQUENCE @schema@.oncely_gate CACHE 1;
  CREATE SEQUENCE @schema@.oncely_flush;
  COMMENT ON SEQUENCE @schema@.oncely_position IS 'Oncely: node @node@ of layout @layout@';
END IF;

SELECT * INTO STRICT installed FROM @schema@.oncely_settings;
IF installed.format <> 1 THEN
  RAISE object_not_in_prerequisite_state USING
    MESSAGE = format('oncely: schema %s has format %s, and this script knows only format 1',
                     @schema_text@, installed.format),
    HINT = 'Print the script with a newer oncely.';
END IF;
IF (installed.node, installed.epoch_ms, installed.tick_ms, installed.time_bits,
    installed.node_bits, installed.sequence_bits, installed.node_shift)
   <> (@node@, @epoch_ms@, @tick_ms@, @time_bits@, @node_bits@, @sequence_bits@, @node_shift@) THEN
  RAISE object_not_in_prerequisite_state USING
    MESSAGE = format('oncely: schema %s is node %s of layout %s, not node %s of layout %s',
                     @schema_text@, installed.node, installed.layout, @node@, '@layout@'),
    HINT = 'Nothing was changed. Give the same --layout and --node, or another --schema.';
END IF;
IF num_nulls(to_regclass(@position@), to_regclass(@gate@),
             to_regclass(@flush@)) > 0 THEN
  RAISE object_not_in_prerequisite_state USING
    MESSAGE = format('oncely: schema %s has lost a sequence that holds its state', @schema_text@),
    HINT = 'Restore it, or install in another --schema with another --node.';
END IF;

SELECT min(relnamespace::regnamespace::text) INTO clash FROM pg_class
WHERE relname = 'oncely_position' AND oid <> to_regclass(@position@)
  AND obj_description(oid, 'pg_class') = 'Oncely: node @node@ of layout @layout@';
IF clash IS NOT NULL THEN
  RAISE WARNING 'oncely: schema % is node @node@ too, so both will mint the same IDs', clash
    USING HINT = 'Unless their IDs never meet, drop this schema and give it another --node.';
END IF;

@minting@
@decoding@
@uuids@
PERFORM set_config('search_path', callers_path, true);
END
$install$;
