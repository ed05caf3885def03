#include <fmt/core.h>

#include "admin/counters.hpp"
#include "admin/settings.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "text/strings.hpp"

namespace oncely::cli {
namespace {

std::string counter_name(const Arguments& arguments) {
  if (arguments.operands.empty()) wrong_usage("give the counter's NAME, such as: invoices");
  return arguments.operands.front();
}

void print_counter(const Arguments& arguments, const NamespaceLocation& location,
                   const Counter& counter, std::string_view done, bool changed) {
  const std::string name = counter_name(arguments);
  if (arguments.has("json")) {
    print_line(
        json_about(location).flag(done, changed).raw("counter", to_json(name, counter)).str());
    return;
  }
  const std::string subject = describe_counter(name, location);
  print_line(changed ? fmt::format("{} {}", done, subject) : subject + " exists already");
  const auto next = next_ticket(counter);
  print_table(
      {{"next", next ? std::to_string(*next) : "none is left"},
       {"stride", std::to_string(counter.stride)},
       {"offset", std::to_string(counter.offset)},
       {"max-rate", counter.ceiling
                        ? grouped(counter.ceiling->rate) + " a second"
                        : "none, so a failover, a restore or a restart of Redis freezes it"}},
      "  ");
}

/// After a loss, a counter jumps to the ceiling in the surviving record, which may be the old one.
void note_new_ceiling() {
  flush_output();
  note(
      "let the replicas catch up, and take a new backup: if a failover or a restore loses a change "
      "of the ceiling, tickets can repeat");
}

Flag max_rate_flag() {
  return {"max-rate", "N", "Reserve at most N tickets a second, and outlive a failover unattended"};
}

int run_init(Arguments& arguments) {
  const std::string name = counter_name(arguments);
  CounterSettings request;
  for (const char* flag : {"start", "stride", "offset", "max-rate"}) {
    arguments.apply(flag, [&](auto& text) { set_setting(request, flag, text, {}).value(); });
  }
  const auto registry = chosen_registry(arguments);
  const auto [counter, created] =
      init_counter(*registry, name, request, registry_timeout(arguments), note_event).value();
  print_counter(arguments, registry->location(), counter, "created", created);
  flush_output();
  if (counter.frozen) note("it is frozen; " + raise_advice(name, registry->location()));
  return exit_done;
}

int run_set(Arguments& arguments) {
  const std::string name = counter_name(arguments);
  const auto rate = arguments.number("max-rate", 0, Ceiling::largest_rate);
  if (!rate) wrong_usage("give --max-rate N, in tickets a second, or 0 for no ceiling");
  const auto registry = chosen_registry(arguments);
  const Counter counter = set_max_rate(*registry, name, *rate, registry_timeout(arguments)).value();
  print_counter(arguments, registry->location(), counter, "set", true);
  note_new_ceiling();
  return exit_done;
}

int run_raise(Arguments& arguments) {
  const std::string name = counter_name(arguments);
  const auto to = arguments.number("to", 0, Counter::largest_ticket);
  if (!to) wrong_usage("give --to N, a number that no ticket given out or held in a block exceeds");
  const auto registry = chosen_registry(arguments);
  const Counter counter = raise_counter(*registry, name, *to, registry_timeout(arguments)).value();
  print_counter(arguments, registry->location(), counter, "raised", true);
  if (counter.ceiling) note_new_ceiling();
  return exit_done;
}

}  // namespace

Command counter_init_command() {
  const std::vector<Flag> flags{
      {"start", "N", "Give no ticket below this (default: 1)"},
      {"stride", "N", "The step between tickets; the same on each of several registries"},
      {"offset", "N", "From 1 to the stride, and different on each: gives N, N + stride, ..."},
      max_rate_flag(),
      json_flag()};
  return {"counter init",
          "Create a ticket counter; safe to repeat",
          registry_flags() + flags,
          R"(A counter lives in a namespace, which `oncely registry init` creates.

Examples:
  oncely counter init invoices --start 1000
  oncely counter init orders --max-rate 10_000
  oncely counter init photos --registry sqlite:ids.db --stride 2 --offset 1
  oncely counter init photos --registry etcd://127.0.0.1:2379 --stride 2 --offset 2)",
          run_init,
          {"NAME", "The counter"}};
}

Command counter_set_command() {
  return {
      "counter set",
      "Give a counter a ceiling, change it or take it away",
      registry_flags() + std::vector{max_rate_flag(), json_flag()},
      R"(The ceiling rises with the registry's clock, and after a failover or a restore the counter jumps
to it. Without one (--max-rate 0) the counter freezes until `oncely counter raise`. Generators of
release 0.1.0 refuse a counter that has a ceiling, so upgrade them first.

Examples:
  oncely counter set orders --max-rate 50_000)",
      run_set,
      {"NAME", "The counter"}};
}

Command counter_raise_command() {
  const std::vector<Flag> flags{{"to", "N", "Every later block lies above this"}, json_flag()};
  return {
      "counter raise",
      "Skip a counter ahead, and thaw it after a recovery",
      registry_flags() + flags,
      R"(A counter never goes down. After a restore, N must exceed every ticket given out, and every
one that a running generator still holds in a block: add a wide margin to the largest in use.

Examples:
  oncely counter raise invoices --to 5_000_000_000_000)",
      run_raise,
      {"NAME", "The counter"}};
}

}  // namespace oncely::cli
