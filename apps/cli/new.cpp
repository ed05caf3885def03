#include <algorithm>
#include <charconv>
#include <thread>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/sources.hpp"
#include "kinds/kinds.hpp"
#include "text/strings.hpp"
#include "url/redact.hpp"

namespace oncely::cli {
namespace {

using namespace std::chrono_literals;

struct Kind {
  std::string name;
  std::vector<Flag> flags;  ///< Those that it takes beyond the common ones.
  std::unique_ptr<Source> (*open)(Arguments& arguments);
};

std::vector<Flag> common_flags() {
  return {{"count", "COUNT", "How many IDs (default: 1)", false, false, 'n'},
          {"rate", "PER_SECOND", "Mint no faster than this"},
          json_flag()};
}

std::vector<Kind> kinds() {
  const Flag generators{"generators", "K",
                        "Hold K nodes, to pass one node's bit budget. The output is then only "
                        "roughly in order: IDs rise within each node, not across them",
                        true};
  const Flag counter{"counter", "NAME", "For tickets: the counter, made by `oncely counter init`",
                     true};
  std::vector<Kind> all{
      {"snowflake", snowflake_flags() + std::vector{generators}, snowflake_source},
      {"ticket", std::vector{counter} + ticket_flags(), ticket_source},
  };
  const std::vector<Flag> at{
      {"at", "TIME", "For uuid7, ulid and ksuid: backfill at this time, in no order"}};
  for (const WideKind& kind : wide_kinds()) {
    all.push_back(
        {std::string(kind.name), kind.mint_at != nullptr ? at : std::vector<Flag>(), wide_source});
  }
  return all;
}

bool lists(const std::vector<Flag>& flags, std::string_view name) {
  return std::any_of(flags.begin(), flags.end(),
                     [name](const Flag& flag) { return flag.name == name; });
}

Kind chosen_kind(const Arguments& arguments) {
  const std::string name =
      arguments.operands.empty() ? "snowflake" : lower(arguments.operands.front());
  std::vector<std::string> names;
  for (const Kind& kind : kinds()) {
    names.push_back(kind.name);
    if (kind.name != name) continue;
    for (const auto& [flag, given] : arguments.given) {
      if (arguments.has_flag(flag) && flag != "config" &&
          !lists(kind.flags + common_flags(), flag)) {
        wrong_usage(given.origin + " does not apply to " + name);
      }
    }
    return kind;
  }
  const bool count_meant = parse_number(name, 0, UINT64_MAX).has_value();
  wrong_usage(in_quotes(redact(name)) + " is no kind of ID; " +
              (count_meant ? "for a count, write -n " + name : "use " + join(names, ", ")));
}

Result<double> parse_rate(const std::string& text) {
  std::string digits = text;
  std::erase(digits, '_');
  double rate = 0;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, rate).ptr == end && rate >= 1e-3 && rate <= 1e12)
    return rate;
  return Error(ErrorCode::invalid_argument,
               in_quotes(text) + " is no rate; give IDs a second, such as 1000 or 0.5");
}

/// A token bucket. It holds a twentieth of a second, so that a stall is not followed by a burst.
class Pace {
 public:
  explicit Pace(double rate) : rate_(rate) {}

  /// How many IDs are due. If none is, it sleeps a little first.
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
  const Kind kind = chosen_kind(arguments);
  const std::uint64_t count = arguments.number("count", 0, UINT64_MAX).value_or(1);
  const auto rate = arguments.get("rate", parse_rate);
  Source::Sink sink = print_line;
  if (arguments.has("json")) {
    sink = [line = std::string()](std::string_view id) mutable {
      print_line(line.assign(R"({"id":")").append(id).append("\"}"));
    };
  }
  catch_stop_signals();
  const std::unique_ptr<Source> source = kind.open(arguments);
  std::optional<Pace> pace;
  if (rate) pace.emplace(*rate);
  Progress progress("IDs", count, true);
  for (std::uint64_t done = 0; done < count && !stop_requested();) {
    const std::size_t want =
        std::min<std::uint64_t>({count - done, Source::largest_batch, pace ? pace->due() : count});
    const std::size_t minted = want > 0 ? source->mint(want, sink) : 0;
    done += minted;
    if (pace) {
      pace->spend(minted);
      flush_output();
    }
    progress.update(done);
  }
  flush_output();  // before the release, which may have to wait for the registry
  return exit_done;
}

}  // namespace

Command new_command() {
  std::vector<Flag> flags = common_flags();
  for (const Kind& kind : kinds()) {
    for (const Flag& flag : kind.flags) {
      if (!lists(flags, flag.name)) flags.push_back(flag);
    }
  }
  for (Flag& flag : flags) flag.repeatable = flag.name == "registry";
  return {"new",
          "Mint IDs, one a line",
          "KIND",
          "snowflake (default), ticket, uuid7, uuid7-precise, uuid4, ulid, ulid-monotonic or ksuid",
          flags,
          R"(If the lease runs out, minting pauses, says why, and gives up after the start timeout.
Tickets take --registry up to 8 times, and move to the next when one fails. They sit out an outage
of all for 6 times the registry timeout.

Examples:
  oncely new -n 3
  oncely new uuid7
  oncely new ulid --at 2024-06-01
  oncely new -n 10_000_000 > ids.txt
  oncely new -n 100 --rate 10 --json
  oncely new --registry etcd://127.0.0.1:2379 --namespace orders
  oncely new ticket --counter invoices -n 3)",
          run};
}

}  // namespace oncely::cli
