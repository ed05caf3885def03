#pragma once

#include <oncely/id.hpp>
#include <oncely/result.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace oncely {

/// Turns a Snowflake ID into an opaque token of 22 letters and digits, and back, under a secret
/// key. The token hides the ID's time, node and sequence. It does not control access, because
/// anyone who has seen a token can present it.
///
/// The same ID and key always give the same token. Copies of a Masker share their keys, and every
/// member may be called from any thread.
class Masker {
 public:
  static constexpr std::size_t token_chars = 22;
  static constexpr std::size_t max_keys = 16;

  /// Parses the text of a key file, which has one key of 64 hex digits on each line. Blank lines
  /// and lines that start with `#` are skipped. The first key is used for masking and every key is
  /// tried for unmasking, so to rotate keys, add the new one last on every host, then move it
  /// first.
  static Result<Masker> parse(std::string_view keys);

  /// Reads and parses a key file of at most 64 KiB.
  static Result<Masker> try_open(const std::string& path);
  [[nodiscard]] static Masker open(const std::string& path) { return try_open(path).value(); }

  /// Returns a new random key, as a line of a key file without the newline. Throws Error.
  [[nodiscard]] static std::string new_key();

  // Declaring the copies makes a move copy too, so no Masker is ever left without a key.
  Masker(const Masker&) noexcept = default;
  Masker& operator=(const Masker&) noexcept = default;
  ~Masker() = default;

  Result<std::string> try_mask(Id id) const noexcept;
  [[nodiscard]] std::string mask(Id id) const { return try_mask(id).value(); }

  /// Fails with `invalid_id` if the token was altered, or made under none of these keys.
  Result<Id> try_unmask(std::string_view token) const noexcept;
  [[nodiscard]] Id unmask(std::string_view token) const { return try_unmask(token).value(); }

 private:
  struct Keys;
  explicit Masker(std::shared_ptr<const Keys> keys) noexcept : keys_(std::move(keys)) {}

  std::shared_ptr<const Keys> keys_;
};

}  // namespace oncely
