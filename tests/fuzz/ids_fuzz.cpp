#include <oncely/ids.hpp>
#include <oncely/ticket.hpp>

#include <algorithm>

#include "kinds/annotator.hpp"
#include "kinds/catalogue.hpp"
#include "kinds/inspection.hpp"
#include "kinds/spellings.hpp"
#include "tables/cells.hpp"
#include "target.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"

namespace oncely::fuzz {
namespace {

constexpr WallTime now(std::chrono::milliseconds(1'775'174'400'000));

template <typename Value>
void check_round_trip(std::string_view text) {
  const auto id = Value::parse(text);
  if (id) {
    require(Value::parse(id->to_string()).value() == *id, "an ID reads back from its own text");
    const Format& format = format_of(id->to_string());
    require(read_id(id->to_string())->text() == id->to_string() ||
                (format.name == "ulid" && id->to_string().starts_with("0X")),
            "the catalogue keeps every bit of an ID");
  } else {
    require(id.error().position().value_or(0) <= text.size(), "a bad character is in the text");
  }
}

void check_format(const Format& format, std::string_view text) {
  static const Layout all_bits = Layout::parse("discord").value();
  const auto words = format.parse(text);
  DecodedId id;
  // The auditor refuses a number that zeros have padded to the length of a wide ID.
  if (format.uses_layout && text.size() >= Ulid::max_chars) return;
  require(format.decode(text, all_bits, id) == words.has_value(),
          "the auditor takes what the library takes");
  if (!words) return;
  require(id.words == *words, "the auditor reads the same bits as the library");
  require(format.parse(format.to_text(*words)).value() == *words,
          "words read back from their text");
  if (format.prefixed && !mentions(text, "_")) return;
  require(&format_of(text) == &format, "a valid ID resembles its own format");
}

std::string annotated(std::string_view text, std::size_t piece) {
  Annotator annotator(Layout(), {}, {});
  std::string copy;
  for (std::size_t at = 0; at < text.size(); at += piece)
    copy += annotator.add(text.substr(at, piece), now);
  return copy.append(annotator.finish(now));
}

void check_annotations(std::string_view text) {
  const std::string whole = annotated(text, text.size());
  require(annotated(text, 1) == whole && annotated(text, 37) == whole,
          "annotations do not depend on how a log is cut");
  std::size_t kept = 0;
  for (const char c : whole) kept += kept < text.size() && c == text[kept] ? 1U : 0U;
  require(kept == text.size(), "annotate keeps every byte");
}

void check(std::string_view text) {
  check_round_trip<Id>(text);
  check_round_trip<Ticket>(text);
  check_round_trip<Uuid>(text);
  check_round_trip<Ulid>(text);
  check_round_trip<Ksuid>(text);
  if (const auto id = Id::parse(text)) {
    const std::size_t zeros = std::min(text.find_first_not_of('0'), text.size() - 1);
    require(id->to_string() == text.substr(zeros), "only an ID's own digits are read as that ID");
  }
  if (Id::parse(text) || Uuid::parse(text) || Ulid::parse(text)) {
    require(likeness(text) != Likeness::words, "no ID passes for a header");
  }
  if (const auto id = Ulid::parse(text)) {
    require(lower(id->to_string()) == lower(text), "a ULID has one spelling but for its case");
  }
  if (const auto id = Ksuid::parse(text)) {
    require(id->to_string() == text, "a KSUID has one spelling");
  }
  for (const Format& format : formats()) check_format(format, text);
  if (const auto id = TypeId::parse(text))
    require(id->to_string() == text, "a TypeID has one spelling");
  const Inspection inspection = inspect(text, {Layout(), now});
  require(JsonFields::parse(to_json(inspection, {}, true)).has_value(),
          "inspect prints JSON for any text");
  check_annotations(text);
}

const Target target("ids", check,
                    {"0", "209715200000004096", "9999999999999999999", "18446744073709551615",
                     "1.75929E+17", "-1", "0195f3a2-7c1e-7b3d-8a4f-0123456789ab",
                     "{ffffffff-ffff-ffff-ffff-ffffffffffff}", "0195f3a27c1e1b3d8a4f0123456789ab",
                     "urn:uuid:0195f3a2-7c1e-6b3d-8a4f-0123456789ab", "7ZZZZZZZZZZZZZZZZZZZZZZZZZ",
                     "2abcdefghijklmnopqrstuvwxyZ", "user_01h455vb4pex5vsknk084sn02q",
                     "yO2rw/c4TKO2jauSqRR4ow==", "\\x161d8192c8d7a002",
                     "a%3A209715200000004096.5 \x1B[1m209715200000004096. 05T4000000400",
                     "id=-9223372036854775793 ObjectId(\"64ff86f4f20640cbbaa30c3b\")"});

}  // namespace
}  // namespace oncely::fuzz
