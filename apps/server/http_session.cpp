// The routes of the HTTP protocol.

#include <fmt/core.h>

#include <algorithm>

#include "diagnostics/reporting.hpp"
#include "kinds/catalogue.hpp"
#include "kinds/inspection.hpp"
#include "options/values.hpp"
#include "server/assets.hpp"
#include "server/grant_routes.hpp"
#include "server/http_access.hpp"
#include "server/http_message.hpp"
#include "server/leaf_routes.hpp"
#include "server/limits.hpp"
#include "server/mint_request.hpp"
#include "server/probe_routes.hpp"
#include "server/range_route.hpp"
#include "server/session.hpp"
#include "text/strings.hpp"

namespace oncely::server {
namespace {

using namespace std::chrono_literals;

HttpReply problem_for(const Error& error) {
  if (is_callers_fault(error)) return problem(400, to_string(error.code()), error.message());
  const auto wait = std::chrono::ceil<std::chrono::seconds>(error.retry_after().value_or(1s));
  return problem(503, to_string(error.code()), error.message(),
                 fmt::format("Retry-After: {}\r\n", std::max<std::int64_t>(wait.count(), 1)));
}

/// The query parameters of /v1/ids.
std::span<const std::string_view> minting_parameters() {
  static const auto names = [] {
    std::vector<std::string_view> all{"kind", "count"};
    for (const Kind& kind : kinds()) {
      if (kind.parameter) all.push_back(kind.parameter->name);
    }
    return all;
  }();
  return names;
}

/// Whether `body` looks like a form, a multipart form or JSON with a field of this name.
bool has_field(std::string_view body, std::string_view name) {
  for (auto at = body.find(name); at != body.npos; at = body.find(name, at + 1)) {
    const std::string_view before = body.substr(0, at);
    const std::string_view after = body.substr(at + name.size());
    if ((before.empty() || before.ends_with('&')) && after.starts_with('=')) return true;
    if (before.ends_with('"') && after.starts_with('"') &&
        (before.ends_with(" name=\"") || trim(after.substr(1)).starts_with(':'))) {
      return true;
    }
  }
  return false;
}

/// The body is not read, so a caller who put a parameter there would get the wrong IDs unawares.
/// `text` and `prefix` are not refused, since a caller's own fields often have those names.
void refuse_parameters_in(std::string_view body) {
  for (const std::string_view name : {"kind", "count", "counter"}) {
    if (!has_field(body, name)) continue;
    bad_argument(
        fmt::format("{0} belongs in the query string, not in the body: /v1/ids?{0}=...", name))
        .raise();
  }
}

class HttpSession final : public MintingSession {
 public:
  explicit HttpSession(const SessionContext& context) : MintingSession(context) {}

  Next step(std::string_view& input, std::string& output) override {
    if (pending_ != Pending::none) return resume(output, waited());
    const HttpReader::State state = reader_.read(input);
    if (state == HttpReader::State::partial) return await_rest(output);
    begin_request();
    if (state == HttpReader::State::refused) {
      reader_.request() = {};
      return send(reader_.refusal(), output);
    }
    try {
      if (const auto reply = route(reader_.request())) return send(*reply, output);
    } catch (const Error& error) {
      return send(problem_for(error), output);
    }
    return resume(output, {});
  }

  [[nodiscard]] bool mid_request() const override { return reader_.mid_request(); }

  /// A whole fleet can wait for grants at once, so a long wait is checked less often.
  [[nodiscard]] std::chrono::microseconds pause() const override {
    if (pending_ != Pending::grant) return Session::pause();
    return std::chrono::ceil<std::chrono::microseconds>(
        std::clamp<Clock::duration>(waited() / 4, 500us, 50ms));
  }

 private:
  enum class Pending : std::uint8_t { none, ids, leaf, grant, status, holder };

  /// An inspection that waits for its holder.
  struct Tracing {
    Inspection found;
    Zone zone;
    bool with_bits = false;
    Clock::time_point asked;

    [[nodiscard]] HttpReply reply() const {
      return {200, "application/json", to_json(found, zone, with_bits) + '\n'};
    }
  };

  /// Tells a client that expects a 100 to send its body, unless the head alone settles the reply.
  Next await_rest(std::string& output) {
    HttpRequest& request = reader_.request();
    if (!reader_.awaits_body() || !std::exchange(request.expects_continue, false)) {
      return Next::need_input;
    }
    if (const auto reply = check_access(request, service_, thread_.tally)) {
      // The body may or may not follow, so the start of the next request could not be found.
      request.keep_alive = false;
      begin_request();
      return send(*reply, output);
    }
    output += "HTTP/1.1 100 Continue\r\n\r\n";
    return Next::need_input;
  }

  /// Returns the reply, or sets `pending_` and returns nothing. Throws Error on bad input.
  std::optional<HttpReply> route(const HttpRequest& request) {
    const std::string_view target = request.target;
    const std::string_view path = request.path();
    const std::string_view query = target.substr(std::min(path.size() + 1, target.size()));
    if (auto reply = check_access(request, service_, thread_.tally)) return reply;
    if (path == minting_route) {
      if (!request.body.empty()) refuse_parameters_in(request.body);
      start_minting(Query(query, minting_parameters()), request.accept.prefers_text());
      return std::nullopt;
    }
    if (LeafRoutes::has(path)) {
      pending_ = Pending::leaf;
      return leaf_.start(path);
    }
    if (GrantRoutes::has(path)) {
      grants_.start(path, request.body);
      pending_ = Pending::grant;
      return std::nullopt;
    }
    if (path == namespace_route) {
      return HttpReply{
          200, "application/json",
          oncely::to_json(service_.grant_threads.granting().describe_namespace()) + '\n'};
    }
    if (path == status_route) {
      pending_ = Pending::status;
      return std::nullopt;
    }
    if (path.starts_with(inspection_prefix)) {
      return start_inspection(url_decode(path.substr(inspection_prefix.size())),
                              Query(query, {"layout", "bits", "holder", "zone", "text"}));
    }
    if (path == range_route) return answer_range(query, thread_.generator.layout());
    if (is_probe_route(path)) return answer_probe(request, service_);
    if (path == description_route) {
      static const std::string description = filled_asset("openapi.json");
      return HttpReply{200, "application/json", description};
    }
    if (auto file = page_file(path)) return file;
    return not_found();
  }

  void start_minting(const Query& query, bool as_text) {
    const auto style = as_text ? MintRequest::Style::lines : MintRequest::Style::json_items;
    minting_
        .start(query.get("kind").value_or(kinds().front().name), query.get("count").value_or("1"),
               query.kind_arguments(), style)
        .value();
    pending_ = Pending::ids;
  }

  /// Returns the reply, or sets `pending_` and returns nothing if a holder must be looked up.
  std::optional<HttpReply> start_inspection(const std::string& text, const Query& query) {
    const auto wants_holder = parse_switch(query.get("holder").value_or("true"));
    if (!wants_holder) bad_argument("holder must be true or false").raise();
    const Layout& ours = thread_.generator.layout();
    ReadingContext context{ours, os::wall_now()};
    if (const auto layout = query.get("layout")) context.layout = Layout::parse(*layout).value();
    if (const auto name = query.get("text")) context.numbers = parse_number_text(*name).value();
    Tracing tracing{inspect(text, context), Zone::parse(query.get("zone").value_or("UTC")).value(),
                    query.get("bits") == "true", Clock::now()};
    if (tracing.found.error) tracing.found.error->raise();
    if (!*wants_holder || find_holders(tracing)) return tracing.reply();
    tracing_ = std::make_unique<Tracing>(std::move(tracing));
    pending_ = Pending::holder;
    return std::nullopt;
  }

  /// Asks for the holders that are still missing, and returns whether none is left.
  bool find_holders(Tracing& tracing) {
    const Layout& ours = thread_.generator.layout();
    bool done = true;
    for (Inspection* reading : tracing.found.readings()) {
      if (!reading->origin || reading->trace) continue;
      reading->trace = reading->origin->layout.same_bits(ours)
                           ? service_.tracing_thread.trace(*reading->origin, tracing.asked)
                           : Trace::other_layout(ours);
      done = done && reading->trace;
    }
    return done;
  }

  Next resume_inspection(std::string& output) {
    if (!find_holders(*tracing_)) return Next::wait;
    const HttpReply reply = tracing_->reply();
    tracing_.reset();
    return send(reply, output);
  }

  Next resume(std::string& output, Clock::duration so_far) {
    if (pending_ == Pending::holder) return resume_inspection(output);
    if (pending_ == Pending::grant) {
      const auto reply = grants_.advance(client_left());
      return reply ? send(*reply, output) : Next::wait;
    }
    if (pending_ == Pending::status) {
      auto fleet = service_.registry_thread.fleet();
      if (!fleet && so_far < limits::pending) return Next::wait;
      if (!fleet) fleet = Error::fixed(ErrorCode::not_ready, "the registry has not answered yet");
      return send({200, "application/json", status_json(service_, *fleet) + '\n'}, output);
    }
    if (!minting_.advance(so_far)) return Next::wait;
    Next next{};
    if (pending_ == Pending::leaf) {
      next = send(leaf_.finish(reader_.request()), output);
    } else if (minting_.error()) {
      next = send(problem_for(*minting_.error()), output);
    } else if (reader_.request().accept.prefers_text()) {
      next = send({200, plain_text, {}}, output, {minting_.text()});
    } else {
      next = send({}, output, {R"({"ids":[)", minting_.text(), "]}\n"});
    }
    minting_.clear();
    return next;
  }

  Next send(const HttpReply& reply, std::string& output,
            std::initializer_list<std::string_view> pieces = {}) {
    HttpRequest& request = reader_.request();
    request.keep_alive = request.keep_alive && !service_.draining.load(std::memory_order_relaxed);
    write_reply(output, reply, request, pieces);
    pending_ = Pending::none;
    end_request();
    return request.keep_alive ? Next::more : Next::close;
  }

  HttpReader reader_;
  MintRequest minting_{service_, thread_};
  LeafRoutes leaf_{minting_, thread_.tally};
  GrantRoutes grants_{service_, thread_.tally};
  std::unique_ptr<Tracing> tracing_;
  Pending pending_ = Pending::none;
};

}  // namespace

std::unique_ptr<Session> http_session(const SessionContext& context) {
  return std::make_unique<HttpSession>(context);
}

}  // namespace oncely::server
