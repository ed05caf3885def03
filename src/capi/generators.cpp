#include <oncely/snowflake_pool.hpp>

#include <cmath>
#include <utility>

#include "capi/boundary.hpp"
#include "diagnostics/reporting.hpp"
#include "options/table.hpp"
#include "text/strings.hpp"

using namespace oncely;
using namespace oncely::capi;

/// The kind of generator is not known until it is opened, so the options are kept as text.
struct oncely_options {
  std::vector<std::pair<Option, std::string>> texts;
  EventHandler on_event;
  std::function<bool()> cancelled;
};

struct oncely_snowflake {
  using Value = Id;
  Snowflake generator;
};

struct oncely_snowflake_pool {
  using Value = Id;
  SnowflakePool generator;
};

struct oncely_tickets {
  using Value = Ticket;
  Tickets generator;
};

namespace {

/// Returns the defaults for null. Throws if an option of the other kind of generator was set.
template <typename Options>
Options options_from(const oncely_options* given) {
  Options options;
  if (given == nullptr) return options;
  for (const auto& [option, text] : given->texts) set_option(option, text, options).value();
  options.on_event = given->on_event;
  options.cancelled = given->cancelled;
  return options;
}

template <typename Handle>
auto& generator(Handle* handle) {
  return given(handle, "the generator")->generator;
}

template <typename Handle>
oncely_status take(Handle* handle, uint64_t* out) noexcept {
  return guarded([&] {
    given(out, "the place for the result");
    *out = generator(handle).next().value();
  });
}

template <typename Handle>
oncely_status try_take(Handle* handle, uint64_t* out) noexcept {
  return guarded([&] {
    given(out, "the place for the result");
    const auto taken = generator(handle).try_next();
    if (!taken) return fail(taken.error());
    *out = taken->value();
    return ONCELY_OK;
  });
}

template <typename Handle>
oncely_status fill(Handle* handle, uint64_t* batch, size_t count) noexcept {
  return guarded([&] { generator(handle).fill(values<typename Handle::Value>(batch, count)); });
}

template <typename Handle>
oncely_status try_fill(Handle* handle, uint64_t* batch, size_t count, size_t* filled) noexcept {
  return guarded([&] {
    *given(filled, "filled") = 0;
    const Filled done = generator(handle).try_fill(values<typename Handle::Value>(batch, count));
    *filled = done.count;
    return done.error ? fail(*done.error) : ONCELY_OK;
  });
}

template <typename Handle>
oncely_status trouble(const Handle* handle) noexcept {
  return guarded([&] {
    const auto error = generator(handle).stats().trouble;
    return error ? fail(*error) : ONCELY_OK;
  });
}

long long in_millionths(double share) { return std::llround(share * 1e6); }

int64_t pick_stat(const SnowflakeStats& stats, const char* name) {
  const std::optional<double> space_used = stats.registry_space_used;
  return pick(name, {{"ready", stats.ready},
                     {"node", stats.node ? int64_t{*stats.node} : -1},
                     {"borrowed_ms", stats.borrowed.count()},
                     {"drift_ms", stats.drift.count()},
                     {"lease_left_ms", stats.lease_left.count()},
                     {"refusals", stats.refusals.total()},
                     {"refusals_clock_drift", stats.refusals.clock_drift},
                     {"refusals_lease", stats.refusals.lease},
                     {"refusals_exhausted", stats.refusals.exhausted},
                     {"refusals_closed", stats.refusals.closed},
                     {"renewal_latency_us", stats.renewal_latency.count()},
                     {"clock_offset_known", stats.clock_offset.has_value()},
                     {"clock_offset_ms", stats.clock_offset ? stats.clock_offset->count() : 0},
                     {"lifetime_used_ppm", in_millionths(stats.lifetime_used)},
                     {"registry_space_used_ppm", space_used ? in_millionths(*space_used) : -1},
                     {"claims", stats.claims},
                     {"renewals", stats.renewals},
                     {"registry_writes", stats.registry_writes},
                     {"registry_failures", stats.registry_failures}});
}

const Snowflake& member_of(const oncely_snowflake_pool* pool, size_t index) {
  const std::span<const Snowflake> all = generator(pool).generators();
  if (index >= all.size()) {
    bad_argument("the index must be below the pool's " + grouped(all.size()) + " nodes").raise();
  }
  return all[index];
}

}  // namespace

oncely_status oncely_options_new(oncely_options** options) {
  return create(options, [] { return oncely_options(); });
}

void oncely_options_free(oncely_options* options) { delete options; }

oncely_status oncely_options_set(oncely_options* options, const char* name, const char* value) {
  return guarded([&] {
    given(name, "name");
    try {
      const Option option = find_option(name).value();
      const auto parse = [&](auto scratch) {
        set_option(option, given(value, "value"), scratch).value();
      };
      option.snowflake.parse ? parse(SnowflakeOptions()) : parse(TicketsOptions());
      given(options, "options");
      std::erase_if(options->texts, [&](const auto& old) { return old.first.name == name; });
      options->texts.emplace_back(option, value);
    } catch (const Error& error) {
      bad_argument(in_quotes(name) + ": " + error.what()).raise();
    }
  });
}

oncely_status oncely_options_on_event(oncely_options* options, oncely_event_handler handler,
                                      void* context) {
  return guarded([&] {
    given(options, "options");
    options->on_event = [call = given(handler, "handler"), context](const Event& event) {
      call(context, static_cast<oncely_severity>(event.severity), to_string(event.kind),
           event.message.c_str());
    };
  });
}

oncely_status oncely_options_cancel_when(oncely_options* options, oncely_cancel_check check,
                                         void* context) {
  return guarded([&] {
    given(options, "options");
    options->cancelled = [ask = given(check, "check"), context] { return ask(context) != 0; };
  });
}

oncely_status oncely_snowflake_open(const char* url, const oncely_options* options,
                                    oncely_snowflake** ids) {
  return create(ids, [&] {
    return Snowflake::open(given(url, "url"), options_from<SnowflakeOptions>(options));
  });
}

oncely_status oncely_snowflake_from_environment(const oncely_options* options,
                                                oncely_snowflake** ids) {
  return create(
      ids, [&] { return Snowflake::from_environment(options_from<SnowflakeOptions>(options)); });
}

oncely_status oncely_snowflake_next(oncely_snowflake* ids, uint64_t* id) { return take(ids, id); }

oncely_status oncely_snowflake_fill(oncely_snowflake* ids, uint64_t* batch, size_t count) {
  return fill(ids, batch, count);
}

oncely_status oncely_snowflake_try_next(oncely_snowflake* ids, uint64_t* id) {
  return try_take(ids, id);
}

oncely_status oncely_snowflake_try_fill(oncely_snowflake* ids, uint64_t* batch, size_t count,
                                        size_t* filled) {
  return try_fill(ids, batch, count, filled);
}

oncely_status oncely_snowflake_layout(const oncely_snowflake* ids, oncely_layout** layout) {
  return create(layout, [&] { return generator(ids).layout(); });
}

oncely_status oncely_snowflake_stat(const oncely_snowflake* ids, const char* name, int64_t* value) {
  return guarded([&] { *given(value, "value") = pick_stat(generator(ids).stats(), name); });
}

oncely_status oncely_snowflake_trouble(const oncely_snowflake* ids) { return trouble(ids); }

oncely_status oncely_snowflake_close(oncely_snowflake* ids) {
  return guarded([&] { generator(ids).close(); });
}

void oncely_snowflake_free(oncely_snowflake* ids) { delete ids; }

oncely_status oncely_snowflake_pool_open(const char* url, size_t nodes,
                                         const oncely_options* options,
                                         oncely_snowflake_pool** pool) {
  return create(pool, [&] {
    return SnowflakePool::open(given(url, "url"), nodes, options_from<SnowflakeOptions>(options));
  });
}

oncely_status oncely_snowflake_pool_from_environment(size_t nodes, const oncely_options* options,
                                                     oncely_snowflake_pool** pool) {
  return create(pool, [&] {
    return SnowflakePool::from_environment(nodes, options_from<SnowflakeOptions>(options));
  });
}

oncely_status oncely_snowflake_pool_next(oncely_snowflake_pool* pool, uint64_t* id) {
  return take(pool, id);
}

oncely_status oncely_snowflake_pool_fill(oncely_snowflake_pool* pool, uint64_t* batch,
                                         size_t count) {
  return fill(pool, batch, count);
}

oncely_status oncely_snowflake_pool_try_next(oncely_snowflake_pool* pool, uint64_t* id) {
  return try_take(pool, id);
}

oncely_status oncely_snowflake_pool_try_fill(oncely_snowflake_pool* pool, uint64_t* batch,
                                             size_t count, size_t* filled) {
  return try_fill(pool, batch, count, filled);
}

oncely_status oncely_snowflake_pool_layout(const oncely_snowflake_pool* pool,
                                           oncely_layout** layout) {
  return create(layout, [&] { return generator(pool).layout(); });
}

oncely_status oncely_snowflake_pool_stat(const oncely_snowflake_pool* pool, size_t index,
                                         const char* name, int64_t* value) {
  return guarded([&] { *given(value, "value") = pick_stat(member_of(pool, index).stats(), name); });
}

oncely_status oncely_snowflake_pool_trouble(const oncely_snowflake_pool* pool, size_t index) {
  return guarded([&] {
    const auto error = member_of(pool, index).stats().trouble;
    return error ? fail(*error) : ONCELY_OK;
  });
}

oncely_status oncely_snowflake_pool_close(oncely_snowflake_pool* pool) {
  return guarded([&] { generator(pool).close(); });
}

void oncely_snowflake_pool_free(oncely_snowflake_pool* pool) { delete pool; }

oncely_status oncely_tickets_open(const char* const* urls, size_t url_count, const char* counter,
                                  const oncely_options* options, oncely_tickets** tickets) {
  return create(tickets, [&] {
    std::vector<std::string> list;
    for (const char* url : std::span(given(urls, "urls"), url_count)) {
      list.emplace_back(given(url, "a URL"));
    }
    return Tickets::open(std::move(list), given(counter, "counter"),
                         options_from<TicketsOptions>(options));
  });
}

oncely_status oncely_tickets_from_environment(const char* counter, const oncely_options* options,
                                              oncely_tickets** tickets) {
  return create(tickets, [&] {
    return Tickets::from_environment(given(counter, "counter"),
                                     options_from<TicketsOptions>(options));
  });
}

oncely_status oncely_tickets_next(oncely_tickets* tickets, uint64_t* ticket) {
  return take(tickets, ticket);
}

oncely_status oncely_tickets_fill(oncely_tickets* tickets, uint64_t* batch, size_t count) {
  return fill(tickets, batch, count);
}

oncely_status oncely_tickets_try_next(oncely_tickets* tickets, uint64_t* ticket) {
  return try_take(tickets, ticket);
}

oncely_status oncely_tickets_try_fill(oncely_tickets* tickets, uint64_t* batch, size_t count,
                                      size_t* filled) {
  return try_fill(tickets, batch, count, filled);
}

oncely_status oncely_tickets_stat(const oncely_tickets* tickets, const char* name, int64_t* value) {
  return guarded([&] {
    const TicketsStats stats = generator(tickets).stats();
    *given(value, "value") = pick(name, {{"ready", stats.ready},
                                         {"issued", stats.issued},
                                         {"in_hand", stats.in_hand},
                                         {"blocks", stats.blocks},
                                         {"block_size", stats.block_size},
                                         {"waits", stats.waits},
                                         {"refusals", stats.refusals},
                                         {"registry_writes", stats.registry_writes},
                                         {"registry_failures", stats.registry_failures}});
  });
}

oncely_status oncely_tickets_trouble(const oncely_tickets* tickets) { return trouble(tickets); }

oncely_status oncely_tickets_close(oncely_tickets* tickets) {
  return guarded([&] { generator(tickets).close(); });
}

void oncely_tickets_free(oncely_tickets* tickets) { delete tickets; }
