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

class TicketSource {
 public:
  TicketSource(const Arguments& arguments, const TicketsOptions& options)
      : tickets_(open_tickets(arguments, options)), exact_(options.block == 1) {}

  std::size_t mint(std::size_t want, const IdSink& sink) {
    std::span<Ticket> batch = std::span(batch_).first(want);
    if (const std::size_t count = tickets_.try_fill(batch).count; count > 0) {
      return print(batch.first(count), sink);
    }
    flush_output();  // before a wait
    if (!exact_) batch = batch.first(1);
    std::fill(batch.begin(), batch.end(), Ticket());
    try {
      tickets_.fill(batch);
    } catch (const Error& error) {
      print({batch.begin(), std::find(batch.begin(), batch.end(), Ticket())}, sink);
      if (error.code() != ErrorCode::registry_unavailable) throw;
      Error(error.code(),
            std::string("gave up after six times --registry-timeout: ") + error.what())
          .raise();
    }
    return print(batch, sink);
  }

 private:
  static std::size_t print(std::span<const Ticket> tickets, const IdSink& sink) {
    std::array<char, Ticket::max_chars> text{};
    for (const Ticket ticket : tickets) sink({text.data(), ticket.to_chars(text.data())});
    return tickets.size();
  }

  Tickets tickets_;
  bool exact_;
  std::array<Ticket, largest_batch> batch_{};
};

}  // namespace

Source ticket_source(const Arguments& arguments) {
  const auto source = std::make_shared<TicketSource>(arguments, options_for_run(arguments));
  return std::bind_front(&TicketSource::mint, source);
}

}  // namespace oncely::cli
