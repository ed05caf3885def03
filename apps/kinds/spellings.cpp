#include "kinds/spellings.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <algorithm>

#include "kinds/catalogue.hpp"
#include "kinds/plausibility.hpp"
#include "tables/cells.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

constexpr std::size_t number_hex_digits = 16;
/// Programs leave out a number's leading zeros. With fewer digits than these, it is no Snowflake
/// ID.
constexpr std::size_t fewest_hex_digits = 12;

bool all_digits(std::string_view text) { return std::ranges::all_of(text, is_digit); }

/// Of several formats with that many bytes, it takes the first.
std::optional<FoundId> from_bytes(std::span<const std::uint8_t> bytes, Spelling spelling) {
  const auto format = std::ranges::find(formats(), bytes.size(), &Format::bytes);
  if (format == formats().end()) return std::nullopt;
  return FoundId{&*format, words_of(bytes), spelling};
}

std::optional<FoundId> from_hex(std::string_view digits, Spelling spelling) {
  if (digits.size() >= fewest_hex_digits && digits.size() < number_hex_digits) {
    return from_hex(std::string(number_hex_digits - digits.size(), '0').append(digits), spelling);
  }
  std::array<std::uint8_t, sizeof(IdWords)> all{};
  const auto bytes = std::span(all).first(std::min(digits.size() / 2, all.size()));
  return read_hex(digits, bytes) ? from_bytes(bytes, spelling) : std::nullopt;
}

std::optional<FoundId> from_marked_hex(std::string_view text) {
  // COPY doubles the backslash of a bytea, and mongoexport names the type in CSV.
  constexpr auto marks =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"0x", ""},
                                                                    {"0X", ""},
                                                                    {"\\x", ""},
                                                                    {"\\\\x", ""},
                                                                    {"x'", "'"},
                                                                    {"X'", "'"},
                                                                    {"ObjectId(\"", "\")"},
                                                                    {"ObjectId('", "')"},
                                                                    {"ObjectId(", ")"}});
  for (const auto& [before, after] : marks) {
    if (text.size() < before.size() + fewest_hex_digits + after.size()) continue;
    if (!text.starts_with(before) || !text.ends_with(after)) continue;
    return from_hex(text.substr(before.size(), text.size() - before.size() - after.size()),
                    Spelling::marked_hex);
  }
  return std::nullopt;
}

std::optional<FoundId> from_base32(std::string_view text) {
  const auto id = Id::parse_base32(text);
  return id ? std::optional(found_number(*id, Spelling::base32)) : std::nullopt;
}

/// A short negative number, such as -1, stands for a failure and not for an ID.
std::optional<FoundId> from_negative(std::string_view text) {
  constexpr std::uint64_t least = 100'000'000'000'000;
  const auto size = text.starts_with('-')
                        ? parse_number(text.substr(1), least, std::uint64_t{1} << 63U)
                        : std::nullopt;
  return size ? std::optional(found_number(Id(0 - *size), Spelling::negative)) : std::nullopt;
}

std::optional<FoundId> from_base64(std::string_view text) {
  // Without padding, only the 22 characters of 16 bytes are told from words with any certainty.
  if (!text.ends_with('=') && (text.size() != 22 || has_one_case(text))) return std::nullopt;
  const auto bytes = decode_base64(text);
  if (!bytes) return std::nullopt;
  return from_bytes(
      {reinterpret_cast<const std::uint8_t*>(bytes->data()), bytes->size()},
      std::ranges::all_of(text, is_plain) ? Spelling::unmarked_base64 : Spelling::base64);
}

/// Whether a word is in base 32 and not a name or a mistyped number. Only an ID with its sign bit
/// set starts with a letter, and no program writes O, I or L.
bool seems_base32(std::string_view word) {
  return word.size() == Id::base32_chars && is_digit(word.front()) && has_one_case(word) &&
         word.find_first_not_of("0123456789OILoil") != std::string_view::npos;
}

/// Whether digits with no mark are hex. Shorter ones could be base 32, and 1234567890123E17 is a
/// rounded number.
bool seems_hex(std::string_view text) {
  return text.size() > Id::base32_chars && !all_digits(text) &&
         !is_about_rounding(Id::parse(text).error());
}

std::optional<FoundId> from_declared(std::string_view text, NumberText numbers) {
  if (numbers == NumberText::base32) return from_base32(text);
  const bool hex = numbers == NumberText::hex && text.size() <= number_hex_digits;
  return hex ? from_hex(text, Spelling::hex) : std::nullopt;
}

std::optional<FoundId> from_after_prefix(std::string_view text, NumberText numbers) {
  constexpr std::size_t fewest_digits = 15;
  if (auto found = from_declared(text, numbers)) return found;
  auto found = read_word_as_id(text);
  if (!found || !found->prefix.empty()) return std::nullopt;
  if (all_digits(text) && (!found->format->uses_layout || text.size() < fewest_digits))
    return std::nullopt;
  // What is no valid TypeID passes for a prefixed ULID only if it has a date that one could have.
  if (DecodedId id; found->format->name == "ulid" &&
                    found->format->decode_found(*found, Layout(), id) &&
                    id.time < oldest_likely_id) {
    return std::nullopt;
  }
  return found;
}

/// Reads an ID after letters and a separator, as in usr_ID or ORD-ID.
std::optional<FoundId> from_prefixed(std::string_view text, NumberText numbers) {
  constexpr std::size_t longest_prefix = 64;
  if (text.empty() || !is_letter(text.front())) return std::nullopt;
  for (std::size_t at = 1; at < std::min(text.size(), longest_prefix); ++at) {
    if (is_letter(text[at])) continue;
    if (text[at] != '_' && text[at] != '-') break;
    if (auto found = from_after_prefix(text.substr(at + 1), numbers)) {
      found->prefix = text.substr(0, at + 1);
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<FoundId> read_word_as_id(std::string_view word) {
  if (auto found = from_marked_hex(word)) return found;
  if (const Format& format = format_of(word); !format.uses_layout) {
    const auto words = format.parse(word);
    if (!words) return std::nullopt;
    const std::size_t prefix = format.prefixed ? word.rfind('_') + 1 : 0;
    return FoundId{&format, *words, Spelling::usual, std::string(word.substr(0, prefix))};
  }
  if (const auto id = Id::parse(word)) return found_number(*id, Spelling::usual);
  return seems_base32(word) ? from_base32(word) : std::nullopt;
}

Result<FoundId> read_id(std::string_view text, NumberText numbers) {
  std::optional<FoundId> found = from_declared(text, numbers);
  if (!found) found = read_word_as_id(text);
  if (!found) found = from_negative(text);
  if (!found && seems_hex(text)) found = from_hex(text, Spelling::hex);
  if (!found) found = from_prefixed(text, numbers);
  if (!found) found = from_base64(text);
  if (found) return *std::move(found);
  return format_of(text).parse(text).error();
}

Result<void> keep_to_one_text(std::optional<NumberText>& column, const FoundId& found) {
  const auto own = found.number_text();
  if (!column) column = own;
  if (!own || own == column) return {};
  return Error(ErrorCode::invalid_id,
               fmt::format("it can be read only as {}, but these IDs are read as {}; if that is "
                           "wrong, say how they are written with --text",
                           to_string(*own), to_string(*column)));
}

std::string zero_padding_warning(std::string_view text) {
  const auto other = other_number_text(text);
  if (!other || !text.starts_with('0')) return "";
  return fmt::format("{} was read as decimal; if it is not, pass --text {}", text,
                     to_string(*other));
}

std::optional<NumberText> other_number_text(std::string_view text) {
  if (!all_digits(text)) return std::nullopt;
  if (text.size() == Id::base32_chars) return NumberText::base32;
  return text.size() == number_hex_digits ? std::optional(NumberText::hex) : std::nullopt;
}

std::optional<std::string> decode_base64(std::string_view text) {
  constexpr std::size_t longest = 200;
  if (text.size() > longest) return std::nullopt;
  std::string standard(text);
  std::ranges::replace(standard, '-', '+');
  std::ranges::replace(standard, '_', '/');
  if (!text.ends_with('=')) standard.append((4 - text.size() % 4) % 4, '=');
  std::array<unsigned char, longest + 1> bytes{};
  std::array<unsigned char, longest + 1> again{};
  const auto* input = reinterpret_cast<const unsigned char*>(standard.data());
  // OpenSSL counts each = as a byte, and passes over faults that encoding the bytes again reveals.
  const int size = EVP_DecodeBlock(bytes.data(), input, static_cast<int>(standard.size())) -
                   static_cast<int>(std::ranges::count(standard, '='));
  if (size <= 0) return std::nullopt;
  EVP_EncodeBlock(again.data(), bytes.data(), size);
  if (standard != reinterpret_cast<const char*>(again.data())) return std::nullopt;
  return std::string(bytes.begin(), bytes.begin() + size);
}

}  // namespace oncely
