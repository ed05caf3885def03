// The Redis protocol. It has Oncely's three commands, and those that clients send as they connect.

#include <oncely/version.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "kinds/inspection.hpp"
#include "server/mint_request.hpp"
#include "server/resp_parser.hpp"
#include "server/session.hpp"
#include "text/strings.hpp"

namespace oncely::server {
namespace {

using Words = std::span<const std::string_view>;

constexpr std::string_view ok = "+OK\r\n";
constexpr std::string_view no_token = "NOAUTH Authentication required: send AUTH with the token";

/// Compares without regard to case. `name` must be in lower case.
bool is(std::string_view word, std::string_view name) {
  return std::equal(word.begin(), word.end(), name.begin(), name.end(), [](char got, char wanted) {
    return (got >= 'A' && got <= 'Z' ? got - 'A' + 'a' : got) == wanted;
  });
}

std::string bulk(std::string_view text) { return fmt::format("${}\r\n{}\r\n", text.size(), text); }

std::string failure(std::string_view text) {
  std::string line(text);
  std::replace_if(line.begin(), line.end(), [](char c) { return c == '\r' || c == '\n'; }, ' ');
  return '-' + line + "\r\n";
}

std::string failure(const Error& error) {
  return failure(fmt::format("{} {}: {}", is_callers_fault(error) ? "ERR" : "UNAVAILABLE",
                             to_string(error.code()), error.message()));
}

std::string usage(std::string_view form) {
  return failure(fmt::format("ERR wrong number of arguments; the form is {}", form));
}

/// Counts how often `frame` stands at the front of `input`, up to 63 times.
std::size_t copies_at_front(std::string_view input, std::string_view frame) {
  std::size_t copies = 0;
  for (; copies < 63 && input.starts_with(frame); ++copies) input.remove_prefix(frame.size());
  return copies;
}

class RespSession final : public MintingSession {
 public:
  explicit RespSession(const SessionContext& context) : MintingSession(context) {}

  Next step(std::string_view& input, std::string& output) override {
    if (pending_) return fill(output, waited(), {}, input);
    const RespCommand command = parse_resp(input);
    if (command.error != nullptr) {
      output += failure(std::string("ERR Protocol error: ") + command.error);
      return Next::close;
    }
    if (command.size == 0) return Next::need_input;
    const std::string_view frame = input.substr(0, command.size);
    input.remove_prefix(command.size);
    if (command.count == 0) return Next::more;
    begin_request();
    const std::string_view name = command.words[0];
    const Words arguments = Words(command.words).subspan(1, command.count - 1);
    batch_ = is(name, "id.batch");
    if (authenticated_ && (batch_ || is(name, "id.next"))) {
      start_minting(arguments, output);
      if (pending_) return fill(output, {}, frame, input);
    } else {
      output += answer(name, arguments);
    }
    end_request();
    // A web page can send an HTTP request to this port. Closing at its first lines keeps its body
    // from being run as commands.
    return is(name, "quit") || is(name, "post") || is(name, "host:") ? Next::close : Next::more;
  }

 private:
  /// Sets `pending_`, or adds an error reply to `output` if the request is wrong.
  void start_minting(Words arguments, std::string& output) {
    const Words what = arguments.subspan(batch_ && !arguments.empty() ? 1 : 0);
    if (what.size() > 2 || (batch_ && arguments.empty())) {
      output += usage(batch_ ? "ID.BATCH COUNT [KIND [COUNTER|TEXT|PREFIX]]"
                             : "ID.NEXT [KIND [COUNTER|TEXT|PREFIX]]");
      return;
    }
    const KindArgument argument{"", what.size() == 2 ? what[1] : ""};
    const auto started =
        minting_.start(what.empty() ? kinds().front().name : what[0], batch_ ? arguments[0] : "1",
                       {&argument, 1}, MintRequest::Style::resp_bulk);
    pending_ = started.has_value();
    if (!started) output += failure(started.error());
  }

  /// `frame` is the command's bytes, if they are still at hand.
  Next fill(std::string& output, Clock::duration so_far, std::string_view frame,
            std::string_view& input) {
    if (!minting_.advance(so_far)) return Next::wait;
    std::size_t repeats = 0;
    if (minting_.error()) {
      output += failure(*minting_.error());
    } else {
      if (batch_) output += fmt::format("*{}\r\n", minting_.count());
      // A pipeline mostly repeats one command, so its copies need neither parsing nor a mint each.
      if (!batch_ && !frame.empty()) repeats = minting_.repeat(copies_at_front(input, frame));
      input.remove_prefix(repeats * frame.size());
      output += minting_.text();
    }
    minting_.clear();
    pending_ = false;
    end_request(1 + repeats);
    return Next::more;
  }

  std::string answer(std::string_view name, Words arguments) {
    if (is(name, "quit")) return std::string(ok);
    if (is(name, "hello")) return hello(arguments);
    if (is(name, "auth")) {
      if (arguments.empty() || arguments.size() > 2) return usage("AUTH [USER] TOKEN");
      return authenticate(arguments.back());
    }
    if (!authenticated_) {
      thread_.tally.unauthorised.add();
      return failure(no_token);
    }
    if (is(name, "id.inspect")) {
      if (arguments.size() != 1) return usage("ID.INSPECT ID");
      const Inspection found = inspect(arguments[0], {thread_.generator.layout(), os::wall_now()});
      return found.error ? failure(*found.error) : bulk(to_json(found));
    }
    if (is(name, "ping") && arguments.empty()) return "+PONG\r\n";
    if (is(name, "ping") || is(name, "echo")) {
      return arguments.size() == 1 ? bulk(arguments[0]) : usage("ECHO TEXT");
    }
    if (is(name, "info")) return info();
    return answer_handshake(name, arguments);
  }

  /// Gives fixed answers to the commands that stock Redis clients send as they connect.
  [[nodiscard]] std::string answer_handshake(std::string_view name, Words arguments) const {
    const std::string_view first = arguments.empty() ? "" : arguments[0];
    if (is(name, "select"))
      return first == "0" ? std::string(ok) : failure("ERR there is only database 0");
    if (is(name, "command"))
      return is(first, "count") ? ":0\r\n" : is(first, "docs") ? map_of(0) : "*0\r\n";
    if (is(name, "config") && is(first, "get") && arguments.size() == 2) {
      return map_of(1) + bulk(arguments[1]) + bulk(is(arguments[1], "appendonly") ? "no" : "");
    }
    if (is(name, "client") && is(first, "id")) return ":1\r\n";
    if (is(name, "client") && (is(first, "setname") || is(first, "setinfo")))
      return std::string(ok);
    return failure(
        fmt::format("ERR unknown command '{}'; use ID.NEXT, ID.BATCH or ID.INSPECT, outside "
                    "any transaction",
                    printable(name, 64)));
  }

  std::string authenticate(std::string_view token) {
    if (service_.config.token.empty()) return failure("ERR AUTH was sent, but no password is set");
    if (!service_.accepts(token)) {
      thread_.tally.unauthorised.add();
      return failure("WRONGPASS invalid token");
    }
    authenticated_ = true;
    return std::string(ok);
  }

  /// HELLO [2|3 [AUTH USER TOKEN] [SETNAME NAME]]
  std::string hello(Words arguments) {
    if (!arguments.empty() && arguments[0] != "2" && arguments[0] != "3") {
      return failure("NOPROTO unsupported protocol version");
    }
    for (std::size_t i = 1; i < arguments.size();) {
      const bool auth = is(arguments[i], "auth");
      const std::size_t next = i + (auth ? 3 : 2);
      if (next > arguments.size() || !(auth || is(arguments[i], "setname"))) {
        return usage("HELLO [2|3 [AUTH USER TOKEN] [SETNAME NAME]]");
      }
      if (auth && !service_.config.token.empty()) {
        if (std::string reply = authenticate(arguments[i + 2]); reply != ok) return reply;
      }
      i = next;
    }
    if (!authenticated_) return failure(no_token);
    if (!arguments.empty()) resp3_ = arguments[0] == "3";
    return map_of(7) + bulk("server") + bulk("oncely") + bulk("version") + bulk(version()) +
           bulk("proto") + (resp3_ ? ":3\r\n" : ":2\r\n") + bulk("id") + ":1\r\n" + bulk("mode") +
           bulk("standalone") + bulk("role") + bulk("master") + bulk("modules") + "*0\r\n";
  }

  [[nodiscard]] std::string info() const {
    // Clients choose their handshake by redis_version, and wait while `loading` is not 0.
    return bulk(fmt::format(
        "# Server\r\nredis_version:7.0.0\r\nredis_mode:standalone\r\noncely_version:{}\r\n"
        "oncely_ready:{:d}\r\nconnected_clients:{}\r\nloading:0\r\nrole:master\r\n",
        version(), service_.unready().empty(), service_.connections.load()));
  }

  [[nodiscard]] std::string map_of(int pairs) const {
    return resp3_ ? fmt::format("%{}\r\n", pairs) : fmt::format("*{}\r\n", pairs * 2);
  }

  MintRequest minting_{service_, thread_};
  bool authenticated_ = service_.config.token.empty();
  bool pending_ = false;
  bool batch_ = false;
  bool resp3_ = false;
};

}  // namespace

std::unique_ptr<Session> resp_session(const SessionContext& context) {
  return std::make_unique<RespSession>(context);
}

std::string resp_refusal() { return failure("ERR max number of clients reached"); }

}  // namespace oncely::server
