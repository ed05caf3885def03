#include <oncely/tickets.hpp>

#include <algorithm>
#include <array>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/sources.hpp"

namespace oncely::cli {
namespace {

using namespace std::chrono_literals;

TicketsOptions options_for_run(const Arguments& arguments) {
  TicketsOptions options = ticket_options(arguments);
  options.max_wait = std::min<std::chrono::milliseconds>(6 * registry_timeout(arguments), 48h);
  options.on_event = note_event;
  options.cancelled = stop_requested;
  const std::uint64_t count = arguments.number("count", 0, UINT64_MAX).value_or(1);
  // The count is known, so a run of one batch takes exactly that many tickets and leaves no gap.
  const bool one_batch = count <= (arguments.has("rate") ? 1 : largest_batch);
  if (!arguments.has("block")) {
    options.block = one_batch ? 1 : std::min({options.block, count, options.max_block});
  }
  if (!arguments.has("max-block")) {
    options.max_block = std::clamp(count, options.block, options.max_block);
  }
  return options;
}

Tickets open_tickets(const Arguments& arguments, const TicketsOptions& options) {
  const auto counter = arguments.text("counter");
  if (!counter) wrong_usage("tickets need --counter NAME; `oncely counter init NAME` creates one");
  const auto urls = arguments.given.find("registry");
  if (urls == arguments.given.end()) return Tickets::open("local", *counter, options);
  return Tickets::open(urls->second.values, *counter, options);
}

/// If no ticket is in hand, waits for one or, with `exact`, for all that are wanted.
std::size_t mint(Tickets& tickets, bool exact, std::size_t want, const IdSink& sink) {
  static std::array<Ticket, largest_batch> room;
  std::span<Ticket> batch = std::span(room).first(want);
  if (const std::size_t count = tickets.try_fill(batch).count; count > 0) {
    write_each(batch.first(count), sink);
    return count;
  }
  flush_output();  // before a wait
  if (!exact) batch = batch.first(1);
  std::ranges::fill(batch, Ticket());
  try {
    tickets.fill(batch);
  } catch (const Error& error) {
    write_each(std::span(batch.begin(), std::ranges::find(batch, Ticket())), sink);
    if (error.code() != ErrorCode::registry_unavailable) throw;
    Error(error.code(), std::string("gave up after six times --registry-timeout: ") + error.what())
        .raise();
  }
  write_each(batch, sink);
  return batch.size();
}

}  // namespace

Source ticket_source(const Arguments& arguments) {
  const TicketsOptions options = options_for_run(arguments);
  const auto tickets = std::make_shared<Tickets>(open_tickets(arguments, options));
  return [tickets, exact = options.block == 1](std::size_t want, const IdSink& sink) {
    return mint(*tickets, exact, want, sink);
  };
}

}  // namespace oncely::cli
