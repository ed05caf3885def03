// The source of a generator whose URL names the service.

#include "diagnostics/reporting.hpp"
#include "protocol/client_lease.hpp"
#include "registry/service_client.hpp"
#include "snowflake/grant_source.hpp"

namespace oncely {
namespace {

ClientLease::Config client_config(const SnowflakeConfig& config, int instances) {
  const Lease::Config lease = lease_config(config);
  return {lease.location, lease.space.layout, lease.space.identity,
          lease.self,     lease.max_drift,    config.options.registry_timeout,
          instances,      lease.seed,         lease.fresh_token};
}

class ServiceSource final : public GrantSource {
 public:
  ServiceSource(Context context, std::shared_ptr<ServiceClient> service)
      : context_(std::move(context)),
        service_(std::move(service)),
        lease_(client_config(context_.config, service_->instances())) {}

  Actions wake() override { return step(Wake{}); }
  Actions seal(Lease::Sealed sealed) override { return step(sealed); }

  Actions call() override {
    return step(without_throwing([this] {
      return service_->ask(request_.release ? release_route : grants_route, to_json(request_),
                           request_.envelope.nonce,
                           Deadline(request_.envelope.wait, context_.give_up));
    }));
  }

  [[nodiscard]] const Lease::Status& status() const override { return lease_.status(); }

 private:
  Actions step(const ClientLease::Input& input) {
    ClientLease::Actions done =
        lease_.step(input, context_.config.clock().now(), context_.first_unused());
    if (const auto* request = std::get_if<GrantRequest>(&done.next)) request_ = *request;
    return actions_from(done);
  }

  const Context context_;
  const std::shared_ptr<ServiceClient> service_;
  ClientLease lease_;
  GrantRequest request_;
};

}  // namespace

std::unique_ptr<GrantSource> service_source(GrantSource::Context context,
                                            std::shared_ptr<ServiceClient> service) {
  return std::make_unique<ServiceSource>(std::move(context), std::move(service));
}

}  // namespace oncely
