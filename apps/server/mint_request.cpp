#include "server/mint_request.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "diagnostics/invariant.hpp"
#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "server/limits.hpp"
#include "text/strings.hpp"

namespace oncely::server {
namespace {

using Needs = Kind::Needs;

constexpr std::size_t small_request = 100;
/// A Snowflake ID or a ticket takes at most 27 bytes of a reply, and a string can grow to twice
/// that.
constexpr std::size_t bytes_for_an_id = 54;

}  // namespace

bool is_callers_fault(const Error& error) {
  return error.code() == ErrorCode::invalid_argument || error.code() == ErrorCode::invalid_id ||
         error.code() == ErrorCode::counter_missing;
}

Result<void> MintRequest::start(std::string_view kind, std::string_view count,
                                std::span<const KindArgument> arguments, Style style) {
  const auto number = parse_number(count, 1, limits::batch);
  if (!number) return bad_argument("the count must be from 1 to 10,000, not " + in_quotes(count));
  kind_ = find_kind(kind);
  if (kind_ == nullptr) {
    return bad_argument(in_quotes(kind) + " is no kind of ID; use " + join(kind_names(), ", "));
  }
  argument_ = TRY(argument_for(*kind_, arguments));
  if (kind_->needs == Needs::node) number_text_ = TRY(parse_number_text(argument_));
  if (kind_->needs == Needs::node && *number > 1) {
    const Layout& layout = thread_.generator.layout();
    const auto ticks =
        static_cast<std::uint64_t>(std::max<std::int64_t>(limits::pending / layout.tick(), 1));
    if (const std::uint64_t most = ticks << layout.sequence_bits(); *number > most) {
      return bad_argument("this layout mints only " + grouped(most) +
                          " IDs in the time that a request may take; ask for fewer");
    }
  }
  count_ = *number;
  minted_ = 0;
  style_ = style;
  text_.clear();
  return {};
}

bool MintRequest::advance(std::chrono::nanoseconds waited) {
  const bool small = count_ <= small_request;
  if (!small && must_give_way(waited)) return false;
  if (kind_->needs == Needs::node) {
    error_ = take_from<Id>(thread_.generator);
    set_queued(small && error_ && waited < limits::pending && worth_waiting(*error_));
  } else if (kind_->needs == Needs::counter) {
    error_ = take_tickets();
  } else {
    error_ = take_wide();
  }
  const bool waits = error_ && waited < limits::pending && worth_waiting(*error_);
  set_aside(waits && minted_ > 0 ? count_ * bytes_for_an_id : 0);
  if (!error_) {
    thread_.tally.ids[static_cast<std::size_t>(kind_ - kinds().data())].add(count_);
    return true;
  }
  if (waits) return false;
  if (!is_callers_fault(*error_))
    thread_.tally.refusals.at(static_cast<std::size_t>(error_->code())).add();
  return true;
}

/// A large request lets small ones have the next tick. Nor does it begin while half of the thread's
/// memory for replies is in use, so that clients who do read are seldom closed for lack of it.
bool MintRequest::must_give_way(std::chrono::nanoseconds waited) const {
  if (kind_->needs == Needs::node && thread_.small_requests_waiting > 0)
    return waited < limits::pending;
  return minted_ == 0 && waited < limits::wait_for_memory &&
         thread_.unread_bytes + thread_.unfinished_bytes > thread_.most_unread_bytes / 2;
}

std::size_t MintRequest::repeat(std::size_t times) {
  if (error_ || count_ != 1 || kind_->needs != Needs::node) return 0;
  count_ += times;
  take_from<Id>(thread_.generator);
  const std::size_t more = minted_ - 1;
  thread_.tally.ids[static_cast<std::size_t>(kind_ - kinds().data())].add(more);
  return more;
}

/// Like `Snowflake::fill`, a request waits for the next tick, or for a refusal that ends within
/// max-wait. A request for tickets waits for the registry's next block.
bool MintRequest::worth_waiting(const Error& refusal) const {
  if (kind_->needs == Needs::counter) return refusal.code() == ErrorCode::not_ready;
  const auto wait = refusal.retry_after();
  return kind_->needs == Needs::node && wait &&
         *wait <= std::max(thread_.generator.layout().tick(), service_.config.snowflake.max_wait);
}

template <typename Value, typename Generator>
std::optional<Error> MintRequest::take_from(Generator& generator) {
  static thread_local std::array<Value, 1024> values;
  while (minted_ < count_) {
    const Filled filled =
        generator.try_fill(std::span(values).first(std::min(count_ - minted_, values.size())));
    const auto sink = [this](std::string_view id) { append(id); };
    if constexpr (std::same_as<Value, Id>) {
      write_each(std::span(values).first(filled.count), sink, number_text_);
    } else {
      write_each(std::span(values).first(filled.count), sink);
    }
    if (filled.error) return filled.error;
  }
  return std::nullopt;
}

std::optional<Error> MintRequest::take_tickets() {
  const auto tickets = service_.registry_thread.counter(argument_);
  if (!tickets) return Error::fixed(ErrorCode::not_ready, "the registry has not answered yet");
  if (!*tickets) return tickets->error();
  return take_from<Ticket>(***tickets);
}

std::optional<Error> MintRequest::take_wide() {
  try {
    kind_->mint(count_, {std::nullopt, argument_}, [this](std::string_view id) { append(id); });
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

void MintRequest::set_queued(bool queued) {
  if (std::exchange(queued_, queued)) --thread_.small_requests_waiting;
  if (queued) ++thread_.small_requests_waiting;
}

void MintRequest::set_aside(std::size_t bytes) {
  thread_.unfinished_bytes += bytes;
  thread_.unfinished_bytes -= std::exchange(set_aside_, bytes);
}

void MintRequest::append(std::string_view id) {
  switch (style_) {
    case Style::lines: text_.append(id).push_back('\n'); break;
    case Style::json_items:
      text_.append(minted_ == 0 ? "\"" : ",\"").append(id).push_back('"');
      break;
    case Style::resp_bulk: {
      // One append costs far less than five. No ID is longer than a TypeID's 90 characters.
      std::array<char, 128> bulk;  // NOLINT(*-member-init)
      INVARIANT(id.size() < 100);
      char* end = bulk.data();
      *end++ = '$';
      end = std::copy_n("\r\n", 2, std::to_chars(end, end + 2, id.size()).ptr);
      end = std::copy_n("\r\n", 2, std::copy(id.begin(), id.end(), end));
      text_.append(bulk.data(), static_cast<std::size_t>(end - bulk.data()));
    }
  }
  ++minted_;
}

void MintRequest::clear() {
  if (text_.capacity() > 2048) std::string().swap(text_);
}

}  // namespace oncely::server
