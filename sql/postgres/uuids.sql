-- | Unix ms: 48 | version: 4 | fraction of the ms: 12 | variant: 2 | random: 62 |
CREATE OR REPLACE FUNCTION @schema@.uuid7(shift interval DEFAULT '0') RETURNS uuid
LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $body$
DECLARE
  micros bigint := extract(epoch FROM clock_timestamp() + shift) * 1000000;
BEGIN
  IF micros < 0 OR micros / 1000 >= (1::bigint << 48) THEN
    RAISE datetime_field_overflow USING
      MESSAGE = format('oncely: a shift of %s leaves UUIDv7''s years, 1970 to 10889', shift);
  END IF;
  -- The low half of a version 4 UUID has the variant and the random bits.
  RETURN encode(int8send(((micros / 1000) << 16) | (7 << 12) | (micros % 1000 * 4096 / 1000))
                || substr(uuid_send(gen_random_uuid()), 9), 'hex')::uuid;
END
$body$;

-- Gives the time of a version 1, 6 or 7 UUID, to the millisecond. Other versions give NULL.
CREATE OR REPLACE FUNCTION @schema@.uuid_time(id uuid) RETURNS timestamptz
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $body$
DECLARE
  bits bit(128) := ('x' || encode(uuid_send(id), 'hex'))::bit(128);
  stamp bit(60);  -- in 100 ns since 1582
BEGIN
  IF substring(bits, 65, 2) <> B'10' THEN
    RETURN NULL;
  END IF;
  CASE substring(bits, 49, 4)::integer
    WHEN 7 THEN RETURN @schema@.oncely_time(substring(bits, 1, 48)::bigint);
    WHEN 6 THEN stamp := substring(bits, 1, 48) || substring(bits, 53, 12);
    WHEN 1 THEN stamp := substring(bits, 53, 12) || substring(bits, 33, 16)
                         || substring(bits, 1, 32);
    ELSE RETURN NULL;
  END CASE;
  RETURN @schema@.oncely_time(stamp::bigint / 10000 - 12219292800000);
END
$body$;
