#include "server/receipt_seal.hpp"

#include <openssl/crypto.h>

#include <vector>

#include "os/keyed_hash.hpp"
#include "text/hex.hpp"

namespace oncely::server {
namespace {

using os::Hash;

Hash seal_of(std::span<const std::uint8_t> bytes, std::string_view identity) {
  const auto hash = os::keyed_hash(identity, std::as_bytes(bytes));
  if (!hash) Error::fixed(ErrorCode::system, "OpenSSL cannot compute HMAC-SHA256").raise();
  return *hash;
}

}  // namespace

std::string seal(const Receipt& receipt, const Namespace& space) {
  const std::string text = encode(receipt);
  const std::vector<std::uint8_t> bytes(text.begin(), text.end());
  return to_hex(seal_of(bytes, space.identity)) + to_hex(bytes);
}

std::optional<Receipt> unseal(std::string_view sealed, const Namespace& space) {
  if (sealed.empty()) return Receipt();
  std::vector<std::uint8_t> bytes(sealed.size() / 2);
  if (bytes.size() <= sizeof(Hash) || !read_hex(sealed, bytes)) return std::nullopt;
  const auto content = std::span(bytes).subspan(sizeof(Hash));
  const auto sealed_by = [&](const std::string& identity) {
    return CRYPTO_memcmp(seal_of(content, identity).data(), bytes.data(), sizeof(Hash)) == 0;
  };
  if (sealed_by(space.identity))
    return decode_receipt(std::string(content.begin(), content.end())).value_or(Receipt());
  for (const auto& link : {space.moved_from, space.moved_to, space.predecessor}) {
    if (link && sealed_by(link->identity)) return Receipt();
  }
  return std::nullopt;
}

}  // namespace oncely::server
