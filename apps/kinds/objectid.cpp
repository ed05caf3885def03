// MongoDB's ObjectIds, which Oncely reads and never mints.

#include "kinds/wide_format.hpp"
#include "text/alphabet.hpp"
#include "text/hex.hpp"

namespace oncely {
namespace {

/// | Unix seconds: 32 | random for each process: 40 | counter: 24 |
class ObjectId {
 public:
  using Bytes = std::array<std::uint8_t, 12>;
  static constexpr std::size_t max_chars = 24;

  explicit ObjectId(const Bytes& bytes) : bytes_(bytes) {}

  /// A decimal ID that zeros have padded to this length remains that ID.
  static bool resembles(std::string_view text) {
    return text.size() == max_chars && base16.leading_digits(text) == max_chars && !Id::parse(text);
  }

  static Result<ObjectId> parse(std::string_view text) {
    if (Bytes bytes{}; resembles(text) && read_hex(text, bytes)) return ObjectId(bytes);
    return Error::fixed(ErrorCode::invalid_id, "an ObjectId has 24 hex digits");
  }

  [[nodiscard]] const Bytes& bytes() const { return bytes_; }
  [[nodiscard]] std::string to_string() const { return to_hex(bytes_); }
  [[nodiscard]] WallTime time() const {
    return WallTime(std::chrono::seconds(wide::load<std::uint32_t>(bytes_.data())));
  }

 private:
  Bytes bytes_;
};

void inspect_objectid(const ObjectId& id, const ReadingContext& /*context*/, Inspection& result) {
  result.numbers.emplace_back("counter", wide::load<std::uint32_t>(&id.bytes()[8]) & 0xFF'FFFFU);
  result.set_bits(id.bytes(), {{"time", 32}, {"random", 40}, {"counter", 24}});
}

}  // namespace

Format objectid_format() {
  Format format = wide_format<ObjectId, inspect_objectid>("objectid", "an ObjectId", "24");
  format.resembles = ObjectId::resembles;
  format.number_names = {"counter"};
  return format;
}

}  // namespace oncely
