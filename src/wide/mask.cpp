// A token is one AES-256 block, as 22 digits of base 62. Inside the block:
//
//     | ID, big-endian: 8 bytes | "oncely" 0x00 0x01 |
//
// An altered token decrypts to noise, which ends in those 8 fixed bytes only once in 2^64 times.

#include <oncely/mask.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "os/aes.hpp"
#include "os/entropy.hpp"
#include "os/platform.hpp"
#include "text/hex.hpp"
#include "wide/text.hpp"

namespace oncely {
namespace {

using namespace wide;

constexpr std::uint64_t check_value = 0x6f6e'6365'6c79'0001;
constexpr std::size_t largest_file = 65'536;

// The base 62 functions convert 160 bits to 27 digits. The AES block is the low 128 of those bits,
// and the token is the last 22 of those digits.
using Digits = std::array<char, 27>;
constexpr std::size_t block_at = 4;
constexpr std::size_t token_at = Digits().size() - Masker::token_chars;

/// Erases a secret when it goes out of scope.
template <typename T>
struct Secret {
  T value{};
  ~Secret() { os::erase_secret({reinterpret_cast<std::uint8_t*>(&value), sizeof value}); }
};

Error cipher_failed() noexcept {
  return Error::fixed(ErrorCode::system,
                      "OpenSSL refused AES-256: check its configuration and providers");
}

// A message must never quote a line of the key file, because the line may be most of a key.
Error bad_keys(const std::string& why) {
  return {ErrorCode::invalid_argument, why + "; make a key with: oncely mask --new-key"};
}

std::string_view without_blanks(std::string_view line) noexcept {
  constexpr std::string_view blanks = " \t\r";
  line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
  return line.substr(0, line.find_last_not_of(blanks) + 1);
}

/// Returns the number of bytes read, or -1 with errno set.
ssize_t read_start(const std::string& path, std::span<char> buffer) noexcept {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY);
  if (file < 0) return -1;
  std::size_t size = 0;
  ssize_t count = 0;
  do {
    count = read(file, buffer.data() + size, buffer.size() - size);
    if (count > 0) size += static_cast<std::size_t>(count);
  } while (count > 0 ? size < buffer.size() : count < 0 && errno == EINTR);
  const int failure = errno;
  close(file);
  errno = failure;
  return count < 0 ? -1 : static_cast<ssize_t>(size);
}

}  // namespace

struct Masker::Keys {
  Secret<std::array<os::AesKey, max_keys>> all;
  std::size_t count = 0;
};

Result<Masker> Masker::parse(std::string_view keys) {
  if (keys.starts_with("\xef\xbb\xbf")) keys.remove_prefix(3);
  const auto found = std::make_shared<Keys>();
  for (std::size_t number = 1; !keys.empty(); ++number) {
    const std::string_view whole_line = keys.substr(0, keys.find('\n'));
    keys.remove_prefix(std::min(whole_line.size() + 1, keys.size()));
    const std::string_view line = without_blanks(whole_line);
    if (line.empty() || line.starts_with('#')) continue;
    if (found->count == max_keys) {
      return Error(ErrorCode::invalid_argument, "there are more than 16 keys; remove the oldest");
    }
    if (!read_hex(line, found->all.value[found->count++])) {
      return bad_keys("line " + std::to_string(number) + " is not a key of 64 hex digits");
    }
  }
  if (found->count == 0) return bad_keys("there is no key");
  return Masker(found);
}

Result<Masker> Masker::try_open(const std::string& path) {
  const auto buffer = std::make_unique<Secret<std::array<char, largest_file + 1>>>();
  const ssize_t size = read_start(path, buffer->value);
  if (size < 0) {
    // The message leaves out the path, in case the user gave a key in its place.
    return Error(ErrorCode::system,
                 "cannot read the key file: " + std::generic_category().message(errno));
  }
  const std::string_view text(buffer->value.data(), static_cast<std::size_t>(size));
  if (text.size() > largest_file) return bad_keys("the key file is larger than 64 KiB");
  auto masker = parse(text);
  if (masker) return masker;
  return Error(masker.error().code(), std::string("in the key file, ") + masker.error().what());
}

std::string Masker::new_key() {
  Secret<os::AesKey> key;
  os::fill_with_entropy(key.value);
  return to_hex(key.value);
}

Result<std::string> Masker::try_mask(Id id) const noexcept {
  Bytes20 number{};
  store(&number[block_at], id.value());
  store(&number[block_at + 8], check_value);
  const auto block = std::span(number).subspan(block_at);
  if (!os::apply_aes(os::Aes::encrypt_block, keys_->all.value[0], block)) return cipher_failed();
  Digits digits{};
  write_base62(number, digits.data());
  try {
    return std::string(&digits[token_at], token_chars);
  } catch (const std::bad_alloc&) {
    return Error::fixed(ErrorCode::system, "out of memory");
  }
}

Result<Id> Masker::try_unmask(std::string_view token) const noexcept {
  constexpr const char* refused = "the token was altered, or made under another key";
  constexpr FixedForm form{base62, token_chars,
                           "a token holds only digits and the letters A to Z and a to z",
                           "a token has 22 characters", refused};
  if (token.size() != token_chars) return form.fault_in(token);
  Digits digits{};
  digits.fill('0');
  token.copy(&digits[token_at], token_chars);
  Bytes20 number{};
  if (!read_base62(digits.data(), number)) return form.fault_in(token);
  // 22 digits reach past 128 bits. Dropping the excess would give each ID several tokens.
  const bool canonical = load<std::uint32_t>(number.data()) == 0;
  for (std::size_t i = 0; canonical && i < keys_->count; ++i) {
    Bytes16 block{};
    std::copy(number.begin() + block_at, number.end(), block.begin());
    if (!os::apply_aes(os::Aes::decrypt_block, keys_->all.value[i], block)) return cipher_failed();
    if (load(&block[8]) == check_value) return Id(load(block.data()));
  }
  return Error::fixed(ErrorCode::invalid_id, refused);
}

}  // namespace oncely
