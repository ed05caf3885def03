#include "os/keyed_hash.hpp"

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "os/fork.hpp"

namespace oncely::os {

std::optional<Hash> keyed_hash(std::string_view key, std::span<const std::byte> bytes) {
  const DelayFork delay;
  Hash hash{};
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), hash.data(),
           nullptr) == nullptr) {
    return std::nullopt;
  }
  return hash;
}

}  // namespace oncely::os
