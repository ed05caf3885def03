#include "server/grant_routes.hpp"

#include "os/clocks.hpp"

namespace oncely::server {

GrantRoutes::~GrantRoutes() {
  if (job_) job_->withdraw();
}

bool GrantRoutes::has(std::string_view path) {
  return path == grants_route || path == release_route || path == blocks_route;
}

void GrantRoutes::start(std::string_view path, std::string_view body) {
  if (path == blocks_route) {
    request_ = {parse_block_request(body).value(), os::boot_now()};
  } else {
    request_ = {parse_grant_request(body, path == release_route).value(), os::boot_now()};
  }
  nonce_ = request_->envelope().nonce;
  start_by_ = request_->after(50);
}

std::optional<HttpReply> GrantRoutes::advance(bool client_left) {
  // An instance that wakes from a pause finds many requests whose clients have gone elsewhere. Each
  // of them would take a node that nobody uses.
  if (client_left && (!job_ || job_->withdraw()))
    return turn_away("the client closed its connection before the reply; keep it open");
  if (!job_) job_ = service_.grant_threads.submit(std::exchange(request_, std::nullopt).value());
  if (job_ && job_->reply() != nullptr) return finish(*job_->reply());
  if (!job_ || (os::boot_now() > start_by_ && job_->withdraw()))
    return turn_away("too many requests wait for the registry, which is slow or down; ask again");
  return std::nullopt;
}

HttpReply GrantRoutes::turn_away(const char* why) {
  return finish({.refusal = Refusal{Error::fixed(ErrorCode::registry_unavailable, why)}});
}

HttpReply GrantRoutes::finish(ServiceReply reply) {
  job_.reset();
  reply.nonce = nonce_;
  GrantCounts& counts = tally_.grants;
  if (reply.grant) (reply.grant->continued ? counts.continued : counts.claimed).add();
  if (reply.released.value_or(false)) counts.released.add();
  if (reply.block && reply.block->block.count > 0) counts.blocks.add();
  if (reply.refusal) counts.refused.add();
  const int status = status_of(reply);
  return {status, reply.refusal ? "application/problem+json" : "application/json",
          to_json(reply, reason_phrase(status)) + '\n', status == 503 ? "Retry-After: 1\r\n" : ""};
}

}  // namespace oncely::server
