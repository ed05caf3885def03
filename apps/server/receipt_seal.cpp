#include "server/receipt_seal.hpp"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <array>
#include <vector>

#include "text/hex.hpp"

namespace oncely::server {
namespace {

using Hash = std::array<std::uint8_t, 32>;

Hash keyed_hash(std::string_view key, std::span<const std::uint8_t> bytes) {
  Hash hash{};
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes.data(), bytes.size(),
           hash.data(), nullptr) == nullptr) {
    Error::fixed(ErrorCode::system, "OpenSSL cannot compute HMAC-SHA256").raise();
  }
  return hash;
}

}  // namespace

std::string seal(const Receipt& receipt, const Namespace& space) {
  const std::string text = encode(receipt);
  const std::vector<std::uint8_t> bytes(text.begin(), text.end());
  return to_hex(keyed_hash(space.identity, bytes)) + to_hex(bytes);
}

std::optional<Receipt> unseal(std::string_view sealed, const Namespace& space) {
  if (sealed.empty()) return Receipt();
  std::vector<std::uint8_t> bytes(sealed.size() / 2);
  if (bytes.size() <= sizeof(Hash) || !read_hex(sealed, bytes)) return std::nullopt;
  const auto content = std::span(bytes).subspan(sizeof(Hash));
  const auto sealed_by = [&](const std::string& identity) {
    return CRYPTO_memcmp(keyed_hash(identity, content).data(), bytes.data(), sizeof(Hash)) == 0;
  };
  if (sealed_by(space.identity))
    return decode_receipt(std::string(content.begin(), content.end())).value_or(Receipt());
  for (const auto& link : {space.moved_from, space.moved_to, space.predecessor}) {
    if (link && sealed_by(link->identity)) return Receipt();
  }
  return std::nullopt;
}

}  // namespace oncely::server
