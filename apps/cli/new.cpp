#include <algorithm>
#include <charconv>
#include <thread>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/sources.hpp"
#include "kinds/catalogue.hpp"
#include "text/word_list.hpp"
#include "url/redact.hpp"

namespace oncely::cli {
namespace {

using namespace std::chrono_literals;

std::vector<Flag> common_flags() {
  return {{"count", "COUNT", "How many IDs (default: 1)", false, false, 'n'},
          {"rate", "PER_SECOND", "Mint no faster than this"},
          json_flag()};
}

/// The flags that a kind takes in addition to the common ones.
std::vector<Flag> flags_of(const Kind& kind) {
  const Flag generators{"generators", "K",
                        "Hold K nodes, to pass one node's bit budget. The output is then only "
                        "roughly in order: IDs rise within each node, not across them",
                        true};
  std::vector<Flag> own;
  if (kind.parameter) own.push_back(parameter_flag(*kind.parameter));
  if (kind.backfills) {
    const auto names = kind_names([](const Kind& other) { return other.backfills; });
    own.push_back(
        {"at", "TIME", "For " + word_list(names, "and") + ": backfill at this time, in no order"});
    own.push_back(zone_flag());
  }
  if (kind.needs == Kind::Needs::node) return snowflake_flags() + own + std::vector{generators};
  if (kind.needs == Kind::Needs::counter) return own + ticket_flags();
  return own;
}

Source open_source(const Kind& kind, Arguments& arguments) {
  if (kind.needs == Kind::Needs::counter) return ticket_source(arguments);
  const std::string argument = kind_argument(kind, arguments);
  if (kind.needs == Kind::Needs::node)
    return snowflake_source(arguments, parse_number_text(argument).value());
  const auto time = time_option(arguments, "at", os::wall_now());
  return [&kind, time, argument](std::size_t want, const IdSink& sink) {
    kind.mint(want, {time, argument}, sink);
    return want;
  };
}

bool lists(const std::vector<Flag>& flags, std::string_view name) {
  return std::ranges::count(flags, name, &Flag::name) > 0;
}

const Kind& chosen_kind(const Arguments& arguments) {
  const std::string name =
      lower(arguments.operands.empty() ? kinds().front().name : arguments.operands.front());
  const Kind* kind = find_kind(name);
  if (kind == nullptr) {
    const bool count_meant = parse_number(name, 0, UINT64_MAX).has_value();
    wrong_usage(
        in_quotes(redact(name)) + " is no kind of ID; " +
        (count_meant ? "for a count, write -n " + name : "use " + join(kind_names(), ", ")));
  }
  const std::vector<Flag> allowed = flags_of(*kind) + common_flags();
  for (const auto& [flag, given] : arguments.given) {
    if (arguments.has_flag(flag) && flag != "config" && !lists(allowed, flag)) {
      wrong_usage(given.origin + " does not apply to " + name);
    }
  }
  return *kind;
}

Result<double> parse_rate(const std::string& text) {
  std::string digits = text;
  std::erase(digits, '_');
  double rate = 0;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, rate).ptr == end && rate >= 1e-3 && rate <= 1e12)
    return rate;
  return bad_argument(in_quotes(text) + " is no rate; give IDs a second, such as 1000 or 0.5");
}

/// Limits the rate with a token bucket. The bucket holds only a twentieth of a second's IDs, so
/// that a stall is not followed by a burst.
class Pace {
 public:
  explicit Pace(double rate) : rate_(rate) {}

  /// Returns how many IDs may be minted now. If the answer is none, it sleeps a little first.
  std::uint64_t due() {
    const auto now = std::chrono::steady_clock::now();
    tokens_ = std::min(tokens_ + Seconds(now - last_).count() * rate_, rate_ / 20 + 1);
    last_ = now;
    if (tokens_ < 1) {
      std::this_thread::sleep_for(std::clamp<Seconds>(Seconds((1 - tokens_) / rate_), 1ms, 50ms));
    }
    return static_cast<std::uint64_t>(tokens_);
  }

  void spend(std::size_t count) { tokens_ -= static_cast<double>(count); }

 private:
  using Seconds = std::chrono::duration<double>;

  double rate_;
  double tokens_ = 1;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

int run(Arguments& arguments) {
  const Kind& kind = chosen_kind(arguments);
  const std::uint64_t count = arguments.number("count", 0, UINT64_MAX).value_or(1);
  const auto rate = arguments.get("rate", parse_rate);
  IdSink sink = print_line;
  if (arguments.has("json")) {
    sink = [line = std::string()](std::string_view id) mutable {
      print_line(line.assign(R"({"id":")").append(id).append("\"}"));
    };
  }
  catch_stop_signals();
  const Source source = open_source(kind, arguments);
  std::optional<Pace> pace;
  if (rate) pace.emplace(*rate);
  Progress progress("IDs", count, true);
  for (std::uint64_t done = 0; done < count && !stop_requested();) {
    const std::size_t want =
        std::min<std::uint64_t>({count - done, largest_batch, pace ? pace->due() : count});
    const std::size_t minted = want > 0 ? source(want, sink) : 0;
    done += minted;
    if (pace) {
      pace->spend(minted);
      flush_output();
    }
    progress.update(done);
  }
  // The IDs go out before the source is destroyed, because releasing a node may take a while.
  flush_output();
  return exit_done;
}

}  // namespace

Command new_command() {
  std::vector<Flag> flags = common_flags();
  for (const Kind& kind : kinds()) {
    for (const Flag& flag : flags_of(kind)) {
      if (!lists(flags, flag.name)) flags.push_back(flag);
    }
  }
  for (Flag& flag : flags) flag.repeatable = flag.name == "registry";
  return {"new",
          "Mint IDs, one a line",
          flags,
          R"(If the lease runs out, minting pauses, says why, and gives up after the start timeout.
Tickets take --registry up to 8 times, and move to the next when one fails. They sit out an outage
of all for 6 times the registry timeout.

Examples:
  oncely new -n 3
  oncely new --text base32
  oncely new uuid7
  oncely new typeid --prefix user
  oncely new ulid --at 2024-06-01
  oncely new -n 10_000_000 > ids.txt
  oncely new -n 100 --rate 10 --json
  oncely new --registry etcd://127.0.0.1:2379 --namespace orders
  oncely new ticket --counter invoices -n 3)",
          run,
          {"KIND", describe_choices(kind_names()), kind_names()}};
}

}  // namespace oncely::cli
