#pragma once

#include <string>
#include <string_view>

#include "protocol/wire.hpp"
#include "registry/registry.hpp"

namespace oncely {

/// A connection to the instances of the service, which `oncely://` URLs open. As a Registry it
/// offers only the namespace's record, so that a caller can learn the layout. A generator gets its
/// grants and blocks from `ask`.
class ServiceClient : public Registry {
 public:
  using Registry::Registry;

  /// Sends one request to one instance. After any failure or refusal, the next call goes to the
  /// next instance.
  virtual Result<ServiceReply> ask(std::string_view route, const std::string& body,
                                   const std::string& nonce, const Deadline& deadline) = 0;

  [[nodiscard]] virtual int instances() const = 0;
};

}  // namespace oncely
