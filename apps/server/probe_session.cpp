// HTTP on a connection of the reserve: one request, which must be a probe.

#include "server/http_access.hpp"
#include "server/probe_routes.hpp"
#include "server/session.hpp"

namespace oncely::server {
namespace {

HttpReply too_many_connections() {
  return problem(503, "too_many_connections",
                 "this instance is at its limit of connections (max-connections)",
                 "Retry-After: 1\r\n");
}

class ProbeSession final : public Session {
 public:
  explicit ProbeSession(Service& service) : service_(service) {}

  /// The head decides the reply, so a body is never waited for.
  Next step(std::string_view& input, std::string& output) override {
    if (answered_) return Next::close;
    const HttpReader::State state = reader_.read(input);
    if (state == HttpReader::State::partial && !reader_.awaits_body()) return Next::need_input;
    HttpRequest& request = reader_.request();
    request.keep_alive = false;
    const bool probing = state != HttpReader::State::refused && is_probe_route(request.path());
    const HttpReply reply = probing ? answer(request) : refuse();
    write_reply(output, reply, request);
    answered_ = true;
    return Next::close;
  }

  [[nodiscard]] bool mid_request() const override { return reader_.mid_request(); }

  std::string last_words() override {
    std::string output;
    if (!std::exchange(answered_, true)) write_reply(output, refuse(), {});
    return output;
  }

 private:
  HttpReply answer(const HttpRequest& request) {
    if (auto reply = check_access(request, service_, service_.reserve_tally)) return *reply;
    return answer_probe(request, service_);
  }

  HttpReply refuse() {
    service_.reserve_tally.connections_refused.add();
    return too_many_connections();
  }

  Service& service_;
  HttpReader reader_;
  bool answered_ = false;
};

}  // namespace

std::unique_ptr<Session> http_probe_session(Service& service) {
  return std::make_unique<ProbeSession>(service);
}

}  // namespace oncely::server
