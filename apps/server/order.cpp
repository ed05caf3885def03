#include "server/order.hpp"

#include <algorithm>
#include <array>

#include "kinds/kinds.hpp"
#include "server/limits.hpp"
#include "text/strings.hpp"

namespace oncely::server {
namespace {

constexpr std::size_t snowflake = 0;
constexpr std::size_t ticket = 1;
constexpr std::size_t small_order = 100;
static_assert(kind_names[snowflake] == "snowflake" && kind_names[ticket] == "ticket");

Error invalid(std::string why) { return {ErrorCode::invalid_argument, std::move(why)}; }

std::size_t find_kind(std::string_view name) {
  return static_cast<std::size_t>(std::find(kind_names.begin(), kind_names.end(), name) -
                                  kind_names.begin());
}

}  // namespace

bool is_callers_fault(const Error& error) {
  return error.code() == ErrorCode::invalid_argument || error.code() == ErrorCode::invalid_id ||
         error.code() == ErrorCode::counter_missing;
}

std::optional<Error> Order::place(std::string_view kind, std::string_view count,
                                  std::string_view counter, Style style) {
  const auto number = parse_number(count, 1, limits::batch);
  if (!number) return invalid("the count must be from 1 to 10,000, not " + in_quotes(count));
  kind_ = find_kind(kind);
  if (kind_ == kind_names.size()) kind_ = find_kind(lower(kind));
  if (kind_ == kind_names.size()) {
    return invalid(in_quotes(kind) + " is no kind of ID; use " + join(kind_names, ", "));
  }
  if (counter.empty() == (kind_ == ticket)) {
    return invalid(counter.empty() ? "tickets need the name of a counter"
                                   : "a counter applies only to the kind ticket");
  }
  if (kind_ == snowflake && *number > 1) {
    const Layout& layout = desk_.generator.layout();
    const auto ticks =
        static_cast<std::uint64_t>(std::max<std::int64_t>(limits::pending / layout.tick(), 1));
    if (const std::uint64_t most = ticks << layout.sequence_bits(); *number > most) {
      return invalid("this layout mints only " + grouped(most) +
                     " IDs in the time that a request may take; ask for fewer");
    }
  }
  count_ = *number;
  minted_ = 0;
  counter_ = counter;
  style_ = style;
  text_.clear();
  return std::nullopt;
}

Order::State Order::advance(std::chrono::nanoseconds waited) {
  if (kind_ == snowflake) {
    const bool small = count_ <= small_order;
    if (!small && desk_.small_orders_waiting > 0 && waited < limits::pending) return State::waiting;
    error_ = take_from<Id>(desk_.generator);
    set_queued(small && error_ && waited < limits::pending && worth_waiting(*error_));
  } else if (kind_ == ticket) {
    error_ = take_tickets();
  } else {
    error_ = take_wide();
  }
  if (!error_) {
    desk_.tally.ids.at(kind_).add(count_);
    return State::filled;
  }
  if (waited < limits::pending && worth_waiting(*error_)) return State::waiting;
  if (!is_callers_fault(*error_))
    desk_.tally.refusals.at(static_cast<std::size_t>(error_->code())).add();
  return State::refused;
}

/// As `Snowflake::fill` decides: a full tick and a refusal that clears within max-wait are.
bool Order::worth_waiting(const Error& refusal) const {
  if (kind_ == ticket) return refusal.code() == ErrorCode::not_ready;
  const auto wait = refusal.retry_after();
  return kind_ == snowflake && wait &&
         *wait <= std::max(desk_.generator.layout().tick(), service_.config.snowflake.max_wait);
}

template <typename Value, typename Generator>
std::optional<Error> Order::take_from(Generator& generator) {
  static thread_local std::array<Value, 1024> values;
  while (minted_ < count_) {
    const Filled filled =
        generator.try_fill(std::span(values).first(std::min(count_ - minted_, values.size())));
    std::array<char, Id::max_chars> digits{};
    for (const Value value : std::span(values).first(filled.count)) {
      append({digits.data(), value.to_chars(digits.data())});
    }
    if (filled.error) return filled.error;
  }
  return std::nullopt;
}

std::optional<Error> Order::take_tickets() {
  const auto tickets = service_.errands.counter(counter_);
  if (!tickets) return Error::fixed(ErrorCode::not_ready, "the registry has not answered yet");
  if (!*tickets) return tickets->error();
  return take_from<Ticket>(***tickets);
}

std::optional<Error> Order::take_wide() {
  try {
    find_wide_kind(kind_names.at(kind_))->mint(count_, [this](std::string_view id) { append(id); });
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

void Order::set_queued(bool queued) {
  if (std::exchange(queued_, queued)) --desk_.small_orders_waiting;
  if (queued) ++desk_.small_orders_waiting;
}

void Order::append(std::string_view id) {
  switch (style_) {
    case Style::lines: text_.append(id).push_back('\n'); break;
    case Style::json_items:
      text_.append(minted_ == 0 ? "\"" : ",\"").append(id).push_back('"');
      break;
    case Style::resp_bulk:
      text_.append(1, '$')
          .append(std::to_string(id.size()))
          .append("\r\n")
          .append(id)
          .append("\r\n");
  }
  ++minted_;
}

void Order::clear() {
  if (text_.capacity() > 1024) std::string().swap(text_);
}

}  // namespace oncely::server
