-- These function bodies are parsed at installation, so a caller's search_path cannot affect them.

-- Whole days are added separately, since an interval is multiplied as a float and would be rounded.
CREATE OR REPLACE FUNCTION @schema@.oncely_time(unix_ms bigint) RETURNS timestamptz
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (timestamp 'epoch' + unix_ms / 86400000 * interval '1 day'
        + unix_ms % 86400000 * interval '1 millisecond') AT TIME ZONE 'UTC';

-- These read the bigint as 64 unsigned bits, and give NULL if it has more bits than the layout.
CREATE OR REPLACE FUNCTION @schema@.id_time(id bigint) RETURNS timestamptz
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN (id & bigint '@spare_bits@') = 0 THEN
  @schema@.oncely_time(((id >> @time_shift@) & @time_mask@) * @tick_ms@ + (@epoch_ms@)) END;

CREATE OR REPLACE FUNCTION @schema@.id_node(id bigint) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN (id & bigint '@spare_bits@') = 0 THEN
  ((id >> @node_shift@) & @node_mask@)::integer END;

CREATE OR REPLACE FUNCTION @schema@.id_sequence(id bigint) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN (id & bigint '@spare_bits@') = 0 THEN
  ((id >> @sequence_shift@) & @sequence_mask@)::integer END;

-- These give the first and last ID of the window [since, until), clamped to the layout's range.
-- They return bigint because a numeric bound would keep the planner from using the primary key.
CREATE OR REPLACE FUNCTION @schema@.first_id(since timestamptz) RETURNS bigint
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN least(
  greatest(div(extract(epoch FROM since) * 1000 - (@epoch_ms@), @tick_ms@), 0) * @ids_a_tick@,
  @last_id@::numeric + 1, 9223372036854775807)::bigint;

CREATE OR REPLACE FUNCTION @schema@.last_id(until timestamptz) RETURNS bigint
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN least(
  greatest(div(ceil(extract(epoch FROM until) * 1000) - (@epoch_ms@) + @tick_ms@ - 1, @tick_ms@), 0)
    * @ids_a_tick@ - 1,
  @last_id@)::bigint;
