// Uses every public name in the C++ headers of release 0.1.0, in the ways that a user's program
// might. It must compile against those headers and today's, so never adapt it to a new interface.
// It needs ONCELY_REGISTRY=local, and a counter "orders" in that registry.

#include <fmt/format.h>
// fmt comes first, as it does in a program that includes it for its own use.

#include <oncely/bytes.hpp>
#include <oncely/error.hpp>
#include <oncely/event.hpp>
#include <oncely/id.hpp>
#include <oncely/ids.hpp>
#include <oncely/ksuid.hpp>
#include <oncely/layout.hpp>
#include <oncely/mask.hpp>
#include <oncely/oncely.hpp>
#include <oncely/range.hpp>
#include <oncely/reseed.hpp>
#include <oncely/result.hpp>
#include <oncely/snowflake.hpp>
#include <oncely/ticket.hpp>
#include <oncely/tickets.hpp>
#include <oncely/time.hpp>
#include <oncely/ulid.hpp>
#include <oncely/uuid.hpp>
#include <oncely/version.hpp>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <source_location>
#include <sstream>
#include <unordered_set>

// Release 0.1.0 had no formatters, so its users wrote their own.
template <>
struct fmt::formatter<oncely::Id> : fmt::formatter<std::uint64_t> {
  auto format(oncely::Id id, format_context& context) const {
    return formatter<std::uint64_t>::format(id.value(), context);
  }
};

namespace {

using namespace oncely;
using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr WallTime moment(1'777'777'777'000ms);
static_assert(std::is_same_v<WallTime, std::chrono::sys_time<milliseconds>>);

void check(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::cerr << "line " << where.line() << " failed\n";
  std::_Exit(1);
}

/// Compiles only if the member has exactly this type, as `std::max` or a reference would demand.
template <typename T>
T& typed(T& member) {
  return member;
}

template <typename T>
T by_value(T value) {  // NOLINT(performance-unnecessary-value-param): copying is the point
  return value;
}

/// Checks that the enumerators keep their numbers, from `first` on, and their printed names.
template <typename Enum>
void numbered(int first, std::initializer_list<std::pair<Enum, std::string_view>> enumerators) {
  for (const auto& [value, name] : enumerators) {
    const char* printed = to_string(value);
    check(static_cast<int>(value) == first++ && printed == name);
  }
}

void enumerations() {
#define NAMED(type, name) {type::name, #name}
#define CODE(name) NAMED(ErrorCode, name)
#define KIND(name) NAMED(EventKind, name)
  // clang-format off
  numbered<ErrorCode>(1, {
      CODE(invalid_argument), CODE(invalid_id), CODE(clock_drift), CODE(clock_untrusted),
      CODE(lease_expired), CODE(no_free_node), CODE(not_ready), CODE(exhausted), CODE(closed),
      CODE(registry_unavailable), CODE(registry_denied), CODE(registry_read_only),
      CODE(registry_full), CODE(registry_corrupt), CODE(registry_rolled_back),
      CODE(namespace_missing), CODE(namespace_mismatch), CODE(format_too_new), CODE(not_built),
      CODE(system), CODE(entropy_failed), CODE(counter_missing), CODE(counter_frozen),
      CODE(counter_mismatch), CODE(cancelled)});
  numbered<EventKind>(1, {
      KIND(registry_created), KIND(waiting), KIND(claimed), KIND(renewed), KIND(released),
      KIND(registry_failed), KIND(node_lost), KIND(clock_untrusted), KIND(rolled_back),
      KIND(lifetime_warning), KIND(registry_filling)});
  // clang-format on
  numbered<Severity>(0, {NAMED(Severity, debug), NAMED(Severity, info), NAMED(Severity, warning),
                         NAMED(Severity, error)});
  static_assert(Probe::lowest == Probe{0} && Probe::hash == Probe{1} && Probe::address == Probe{2});
  using Variant = Uuid::Variant;
  static_assert(Variant::ncs == Variant{0} && Variant::rfc == Variant{1} &&
                Variant::microsoft == Variant{2} && Variant::future == Variant{3});
}

template <typename Class>
void raised_as(ErrorCode code) {
  static_assert(std::is_base_of_v<std::exception, Class>);
  try {
    Error::fixed(code, "why").raise();
  } catch (const Class& caught) {
    const Error& error = caught;
    check(by_value(Class(error)).code() == code);
  }
}

void errors_and_results() {
  const Error error = Error(ErrorCode::closed, "why").with_position(3).with_retry_after(5ms);
  check(by_value(error).message() == "why" && std::string(error.what()) == "why");
  check(error.position().value_or(0) == 3 && error.retry_after().value_or(0ms) == 5ms);
  raised_as<InputError>(ErrorCode::invalid_id);
  raised_as<ClockDriftError>(ErrorCode::clock_drift);
  raised_as<LeaseError>(ErrorCode::lease_expired);
  raised_as<RegistryError>(ErrorCode::counter_frozen);

  Result<Id> good = Id(7);
  const Result<Id> bad = error;
  const Result<Id>& constant = good;
  good.value() = Id(8);
  check(good && good.has_value() && good->value() == 8 && *good == *constant);
  check(constant->value() == 8 && constant.value() == by_value(good).value());
  check(*by_value(good) == Id(8) && !bad && bad.error().code() == ErrorCode::closed);

  Filled filled{.count = 2, .error = error};
  const auto [count, why] = by_value(filled);
  check(count == typed<std::size_t>(filled.count) && why.has_value());
  check(typed<std::optional<Error>>(filled.error).has_value());
}

/// What all five kinds of ID have in common.
template <typename T>
void plain_value(T id) {
  static_assert(std::is_trivially_copyable_v<T> && T() == T() && !(T() < T()));
  std::array<char, T::max_chars> buffer{};
  const std::string text(buffer.data(), id.to_chars(buffer.data()));
  const Result<T> parsed = T::parse(text);
  check(text == id.to_string() && *parsed == id && std::is_gt(id <=> T()));
  std::stringstream stream;
  T read;
  stream << id;
  stream >> read;
  check(std::unordered_set<T>{id, read}.size() == 1);
  if constexpr (sizeof(T) == 8) {
    check(T(id.value()) == id && id.to_int64() > 0);
  } else {
    const typename T::Bytes& bytes = id.bytes();
    check(T(bytes) == id && bytes.size() == sizeof(T));
  }
}

/// Takes the four forms of a generator. Deducing their types fails if a name gains an overload,
/// as a user's `std::generate(first, last, oncely::uuid7)` would.
template <typename T>
void generator(auto one, auto try_one, auto fill, auto try_fill, auto... time) {
  std::vector<T> ids(3);
  fill(ids, time...);
  const Result<T> attempt = try_one(time...);
  const Filled filled = try_fill(std::span(ids).first(2), time...);
  check(filled.count == 2 && !filled.error && ids[0] != ids[2] && *attempt != ids[0]);
  plain_value<T>(one(time...));
}

void wide_kinds() {
  reseed();
  generator<Uuid>(uuid4, try_uuid4, fill_uuid4, try_fill_uuid4);
  generator<Uuid>(uuid7, try_uuid7, fill_uuid7, try_fill_uuid7);
  generator<Uuid>(uuid7_precise, try_uuid7_precise, fill_uuid7_precise, try_fill_uuid7_precise);
  generator<Uuid>(uuid7_at, try_uuid7_at, fill_uuid7_at, try_fill_uuid7_at, moment);
  generator<Ulid>(ulid, try_ulid, fill_ulid, try_fill_ulid);
  generator<Ulid>(monotonic_ulid, try_monotonic_ulid, fill_monotonic_ulid, try_fill_monotonic_ulid);
  generator<Ulid>(ulid_at, try_ulid_at, fill_ulid_at, try_fill_ulid_at, moment);
  generator<Ksuid>(ksuid, try_ksuid, fill_ksuid, try_fill_ksuid);
  generator<Ksuid>(ksuid_at, try_ksuid_at, fill_ksuid_at, try_fill_ksuid_at, moment);

  static_assert(Uuid::nil() < Uuid::max());
  const Uuid id = uuid7_at(moment);
  check(id.variant() == Uuid::Variant::rfc && id.version().value_or(0) == 7);
  check(id.time().has_value() && Ulid(id.bytes()).time() == moment);
  check(ksuid_at(moment).time().time_since_epoch() == moment.time_since_epoch());
  const Range<Uuid> range = by_value(uuid7_range(moment, moment + 1s));
  check(range.contains(id) && !range.empty() && Range(range.last(), range.first()).empty());
  check(uuid7_range(moment + 1s, moment + 2s, 1s).contains(id));
  check(ulid_range(moment, moment + 1s).first() > ulid_range(moment, moment + 1s, 1s).first());
  check(ksuid_range(moment, moment + 1s).last() < ksuid_range(moment, moment + 1s, 1s).last());
}

void layouts() {
  constexpr Layout layout;
  static_assert(layout.time_bits() == 41 && layout.node_bits() == 10 && layout.mintable());
  static_assert(layout.sequence_bits() == 12 && layout.max_node() == 1023 && layout == Layout());
  static_assert(layout.time_shift() == 22 && layout.node_shift() == 12);
  static_assert(layout.sequence_shift() == 0 && layout.tick() == 1ms && layout.epoch() < moment);
  const std::vector<std::string_view> presets = Layout::presets();
  check(presets.front() == layout.name() && *Layout::parse(layout.spec()) == by_value(layout));
  check(layout.with_datacenter_bits(5)->same_bits(layout));
  check(layout.lifetime_used(layout.end()) > Layout::lifetime_warning);

  constexpr Parts parts(moment, 5, 6);
  static_assert(parts.time() == moment && parts.node() == 5 && parts.sequence() == 6);
  const Id id = layout.compose(by_value(parts));
  check(id == layout.compose(moment, 5, 6) && id == *layout.try_compose({moment, 5, 6}));
  check(layout.decompose(id) == parts && *layout.try_decompose(id) == parts);
  check(layout.range(moment, moment + 1ms).contains(id));
  check(layout.range(moment + 1s, moment + 2s, 1s).contains(id));
  check(partition(id, 10) < 10 && fmt::format("{}", id) == id.to_string());

  constexpr Layout::Field node{.name = "node", .bits = 10, .shift = 12};
  const std::vector<Layout::Field> fields = layout.fields();
  const auto [name, bits, shift] = fields.at(1);
  check(name == node.name && bits == node.bits && shift == node.shift && node.of(id) == 5);
}

void masking() {
  static_assert(Masker::max_keys == 16);
  const std::string key = Masker::new_key();
  std::ofstream("mask.key") << key << '\n';
  Masker masker = by_value(Masker::open("mask.key"));
  const std::string token = masker.mask(Id(7));
  masker = Masker::parse(key).value();
  check(token.size() == Masker::token_chars && *masker.try_mask(Id(7)) == token);
  check(masker.unmask(token) == *Masker::try_open("mask.key")->try_unmask(token));
}

/// The members that the options of both generators have.
template <typename Options>
void common_options(Options& options) {
  check(Options().namespace_name == "default" && Options{}.registry_timeout == 5s);
  std::string name = options.namespace_name;
  options.namespace_name = std::string_view("def");
  options.namespace_name += "ault";
  const std::string_view view = options.namespace_name;
  check(view == name && options.namespace_name.size() == 7 && !options.namespace_name.empty());
  check(fmt::format("{}", options.namespace_name) == options.namespace_name.c_str());
  check(std::filesystem::path("a") / options.namespace_name == "a/default" &&
        std::filesystem::path(options.namespace_name) == "default");
  std::istringstream(name) >> options.namespace_name;
  options.namespace_name = std::move(name);
  typed<milliseconds>(options.max_wait) += 1s;
  typed<milliseconds>(options.registry_timeout) *= 2;
  check(typed<EventHandler>(options.on_event) &&
        !typed<std::function<bool()>>(options.cancelled)());
}

/// The members that both generators have. Closes the generator.
template <typename T, typename Generator>
void common_calls(Generator first) {
  static_assert(std::is_nothrow_move_constructible_v<Generator> && noexcept(first.try_next()));
  static_assert(!std::is_copy_constructible_v<Generator> && noexcept(first.close()));
  Generator second = std::move(first);
  first = std::move(second);
  std::array<T, 3> ids;
  first.fill(ids);
  const auto next = &Generator::next;
  plain_value<T>((first.*next)());
  const Result<T> attempt = first.try_next();
  check(*attempt > ids[2] && first.try_fill(ids).count > 0);

  typename Generator::Stats stats = by_value(std::as_const(first).stats());
  check(typed<bool>(stats.ready) && !typed<std::optional<Error>>(stats.trouble));
  check(typed<std::uint64_t>(stats.registry_writes) >
        typed<std::uint64_t>(stats.registry_failures));
  first.close();
  check(first.try_next().error().code() == ErrorCode::closed);
}

void snowflake_stats(SnowflakeStats stats) {
  check(typed<std::optional<std::uint32_t>>(stats.node) == 3U);
  check(typed<milliseconds>(stats.borrowed) == typed<milliseconds>(stats.drift));
  check(typed<milliseconds>(stats.lease_left) > 0s && typed<double>(stats.lifetime_used) > 0);
  check(typed<std::uint64_t>(stats.claims) + typed<std::uint64_t>(stats.renewals) >= 1);
  check(typed<std::chrono::microseconds>(stats.renewal_latency) >= 0s);
  check(typed<std::optional<milliseconds>>(stats.clock_offset).value_or(0ms) < 1min);
  check(!typed<std::optional<double>>(stats.registry_space_used));
  check(stats.refusals.total() == 0);
  stats.refusals =
      SnowflakeStats::Refusals{.clock_drift = 1, .lease = 2, .exhausted = 3, .closed = 4};
  check(stats.refusals.total() == 10);
}

void snowflakes() {
  Event claim{.kind = EventKind::waiting, .severity = Severity::info, .message = "", .node = 0};
  const auto on_event = [&claim](const Event& event) {
    if (event.kind == EventKind::claimed) claim = by_value(event);
  };
  Snowflake::Options options = SnowflakeOptions{.namespace_name = "default",
                                                .layout = Layout(),
                                                .node = std::nullopt,
                                                .nodes = NodeRange{.first = 3, .last = 4},
                                                .max_drift = 500ms,
                                                .max_wait = 1s,
                                                .start_timeout = 30s,
                                                .registry_timeout = 5s,
                                                .check_clock = true,
                                                .probe = Probe::lowest,
                                                .label = "old",
                                                .on_event = on_event,
                                                .cancelled = [] { return false; }};
  common_options(options);
  check(Snowflake::Options().max_wait == 100ms && typed<bool>(options.check_clock));
  check(typed<std::optional<Layout>>(options.layout) == Layout());
  check(typed<std::optional<NodeRange>>(options.nodes) == NodeRange{3, 4});
  check(typed<std::optional<milliseconds>>(options.max_drift) <
        typed<std::optional<milliseconds>>(options.start_timeout));
  typed<std::optional<std::uint32_t>>(options.node).reset();
  typed<Probe>(options.probe) = Probe::lowest;
  typed<std::string>(options.label) += " program";

  Snowflake ids = Snowflake::open("local", by_value(options));
  const Layout& layout = ids.layout();
  check(layout == Layout() && claim.node == 3U && !typed<std::string>(claim.message).empty());
  snowflake_stats(ids.stats());
  common_calls<Id>(std::move(ids));
  common_calls<Id>(Snowflake::open(std::string("local")));
  common_calls<Id>(Snowflake::try_open("local").value());
  common_calls<Id>(*Snowflake::try_open("local", {.node = 9}));
  common_calls<Id>(Snowflake::from_environment());
  common_calls<Id>(Snowflake::from_environment({.nodes = {{5, 6}}}));
  common_calls<Id>(*Snowflake::try_from_environment());
  common_calls<Id>(*Snowflake::try_from_environment({}));
}

void tickets() {
  Tickets::Options options = TicketsOptions{.namespace_name = std::string("default"),
                                            .block = 100,
                                            .max_block = 100,
                                            .max_wait = 5s,
                                            .registry_timeout = 5s,
                                            .on_event = [](const Event& /*event*/) {},
                                            .cancelled = [] { return false; }};
  common_options(options);
  check(typed<std::uint64_t>(options.block) == typed<std::uint64_t>(options.max_block));
  check(TicketsOptions().block == 1000 && TicketsOptions().max_block == 1'000'000'000);

  Tickets counter = Tickets::open("local", "orders", by_value(options));
  TicketsStats stats = counter.stats();
  check(typed<std::uint64_t>(stats.in_hand) == typed<std::uint64_t>(stats.block_size));
  check(typed<std::uint64_t>(stats.issued) + typed<std::uint64_t>(stats.refusals) == 0);
  check(typed<std::uint64_t>(stats.blocks) == 1 && typed<std::uint64_t>(stats.waits) <= 1);
  common_calls<Ticket>(std::move(counter));

  const Tickets::Urls urls = by_value<Tickets::Urls>({"local", "sqlite:other.db"});
  const std::vector<std::string> first(urls.list.begin(), urls.list.begin() + 1);
  common_calls<Ticket>(Tickets::open(first, "orders"));
  common_calls<Ticket>(Tickets::open(first.front(), std::string("orders"), {.block = 50}));
  common_calls<Ticket>(Tickets::try_open(std::string_view("local"), "orders").value());
  common_calls<Ticket>(*Tickets::try_open({"local"}, "orders", {}));
}

}  // namespace

int main() try {
  enumerations();
  errors_and_results();
  wide_kinds();
  layouts();
  masking();
  snowflakes();
  tickets();
  std::cout << oncely::version() << '\n';
} catch (const oncely::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
