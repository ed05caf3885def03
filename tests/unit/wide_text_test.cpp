#include <sys/mman.h>
#include <unistd.h>

#include <random>
#include <unordered_set>

#include "text/strings.hpp"
#include "unit/known_answers.hpp"
#include "unit/properties.hpp"
#include "unit/support.hpp"
#include "wide/text.hpp"

namespace oncely {
namespace {

std::string ms_of(WallTime time) { return std::to_string(time.time_since_epoch().count()); }

/// Rich in runs of 0x00 and 0xff, where carries go wrong.
template <typename T>
T any_wide() {
  typename T::Bytes bytes{};
  std::mt19937 random(static_cast<unsigned>(between(0, 1 << 30)));
  const auto style = random() % 3;
  for (auto& byte : bytes) {
    byte = static_cast<std::uint8_t>(style == 0 || random() % 4 == 0 ? random()
                                     : style == 1                    ? 0
                                                                     : 255);
  }
  return T(bytes);
}

template <typename T>
std::size_t fault_at(std::string_view text) {
  return T::parse(text).error().position().value();
}

TEST(Uuid, ReadsEveryKnownAnswer) {
  for (const Row& row : known_answers("uuid.tsv")) {
    const Uuid id = Uuid::parse(row.at("text")).value();
    const char* unversioned = id == Uuid::nil() ? "nil" : id == Uuid::max() ? "max" : "none";
    EXPECT_EQ(id.to_string(), lower(row.at("text")));
    EXPECT_EQ(id.version() ? std::to_string(*id.version()) : unversioned, row.at("version")) << id;
    EXPECT_EQ(id.time() ? ms_of(*id.time()) : "", row.at("unix_ms")) << id;
  }
}

TEST(Uuid, ABatchGivesWhatSingleCallsGiveAndTouchesNothingElse) {
  EXPECT_TRUE(holds([] {
    std::vector<Uuid> ids(static_cast<std::size_t>(between(0, 9)));
    const auto terminator = static_cast<char>(between(0, 255));
    std::string expected;
    for (Uuid& id : ids) expected += (id = any_wide<Uuid>()).to_string() + terminator;
    std::string text(expected.size() + 40, '#');
    RC_ASSERT(format_uuids(ids, text.data(), terminator) == text.data() + expected.size());
    RC_ASSERT(text == expected + std::string(40, '#'));

    std::vector<std::string> owners;
    owners.reserve(ids.size());
    for (const Uuid& id : ids) {
      std::string& one = owners.emplace_back(id.to_string());
      if (between(0, 3) == 0) one[static_cast<std::size_t>(between(0, 35))] = terminator;
      if (between(0, 3) == 0) one.insert(0, 1, '{').push_back('}');
    }
    const std::vector<std::string_view> texts(owners.begin(), owners.end());
    std::vector<Uuid> parsed(ids.size() + 1, Uuid::max());
    const Filled filled = parse_uuids(texts, parsed);
    for (std::size_t i = 0; i < parsed.size(); ++i) {
      RC_ASSERT(parsed[i] == (i < filled.count ? Uuid::parse(texts[i]).value() : Uuid::max()));
    }
    RC_ASSERT(filled.error.has_value() == (filled.count < texts.size()));
    if (filled.error) RC_ASSERT(filled.error->position() == fault_at<Uuid>(texts[filled.count]));
  }));
  const std::array<std::string_view, 1> texts{"00000000-0000-0000-0000-000000000000"};
  EXPECT_EQ(parse_uuids(texts, {}).error.value().code(), ErrorCode::invalid_argument);
}

template <typename T>
void expect_known(const std::vector<Row>& rows, const char* time_column, const char* padding) {
  for (const Row& row : rows) {
    const T id = T::parse(row.at("text")).value();
    EXPECT_EQ(id.to_string(), row.at("text"));
    EXPECT_EQ(to_hex(id.bytes()), row.at("hex"));
    EXPECT_EQ(ms_of(id.time()), row.at(time_column) + padding);
  }
}

TEST(Ulid, ReadsEveryKnownAnswer) { expect_known<Ulid>(known_answers("ulid.tsv"), "unix_ms", ""); }

TEST(Ksuid, ReadsEveryKnownAnswer) {
  expect_known<Ksuid>(known_answers("ksuid.tsv"), "unix_s", "000");
}

TEST(WideText, RefusesEveryKnownBadText) {
  for (const Row& row : known_answers("invalid.tsv")) {
    const std::string& kind = row.at("kind");
    const std::string& text = row.at("text");
    SCOPED_TRACE(text);
    if (kind.starts_with("uuid")) {
      EXPECT_EQ(Uuid::parse(text).has_value(), kind == "uuid-policy");
    } else if (kind.starts_with("ulid")) {
      EXPECT_TRUE(fails(Ulid::parse(text), ErrorCode::invalid_id));
    } else if (kind == "ksuid") {
      EXPECT_TRUE(fails(Ksuid::parse(text), ErrorCode::invalid_id));
    }
  }
}

TEST(Uuid, TheRfcsThreeTimedExamplesShowOneInstant) {
  const WallTime instant =
      std::chrono::sys_days(std::chrono::year(2022) / 2 / 22) + 19h + 22min + 22s;
  for (const char* text :
       {"C232AB00-9414-11EC-B3C8-9F6BDECED846", "1EC9414C-232A-6B00-B3C8-9F6BDECED846",
        "017F22E2-79B0-7CC3-98C4-DC0C0C07398F"}) {
    EXPECT_EQ(Uuid::parse(text)->time(), instant);
  }
  EXPECT_EQ(Uuid(wide::uuid_bytes(7, 0x017F22E279B0, 0xCC3, 0x18C4DC0C0C07398F)).to_string(),
            "017f22e2-79b0-7cc3-98c4-dc0c0c07398f");
}

TEST(Uuid, TellsEveryVariant) {
  for (unsigned nibble = 0; nibble < 16; ++nibble) {
    Uuid::Bytes bytes{};
    bytes[8] = static_cast<std::uint8_t>(nibble << 4U);
    EXPECT_EQ(static_cast<int>(Uuid(bytes).variant()), "0000000011112233"[nibble] - '0');
  }
}

TEST(Uuid, EveryWrittenFormIsTheSameValue) {
  const Uuid id = uuid4();
  for (std::string digits : {id.to_string(), to_hex(id.bytes())}) {
    EXPECT_EQ(Uuid::parse("{" + digits + "}").value(), id);
    EXPECT_EQ(Uuid::parse("urn:uuid:" + digits).value(), id);
    for (char& c : digits) c = static_cast<char>(std::toupper(c));
    EXPECT_EQ(Uuid::parse(digits).value(), id);
    EXPECT_EQ(Uuid::parse("URN:UUID:" + digits).value(), id);
    EXPECT_FALSE(Uuid::parse("urn:uuid:{" + digits + "}"));
  }
}

template <typename T>
void expect_each_position_found(const std::string& good, std::size_t from = 0) {
  for (std::size_t at = from; at < good.size(); ++at) {
    for (const char bad : {'!', '\0', '\xb1'}) {
      std::string text = good;
      text[at] = bad;
      EXPECT_EQ(fault_at<T>(text), at) << text;
    }
    EXPECT_EQ(fault_at<T>(good.substr(0, at)), at) << good;
  }
  EXPECT_EQ(fault_at<T>(good + "0"), good.size());
}

TEST(WideText, AnErrorHasThePositionOfTheBadCharacter) {
  const std::string dashed = uuid4().to_string();
  expect_each_position_found<Uuid>(dashed);
  expect_each_position_found<Uuid>(to_hex(uuid4().bytes()));
  expect_each_position_found<Uuid>("{" + dashed + "}");
  expect_each_position_found<Uuid>("urn:uuid:" + dashed, 3);
  expect_each_position_found<Ulid>(ulid().to_string());
  expect_each_position_found<Ksuid>(ksuid().to_string());
}

TEST(Ulid, RefusesOverflowAndCommasButTakesLowerCase) {
  EXPECT_TRUE(fails(Ulid::parse("8" + std::string(25, '0')), ErrorCode::invalid_id, "128 bits"));
  EXPECT_TRUE(fails(Ulid::parse(std::string(26, ',')), ErrorCode::invalid_id, "only digits"));
  const Ulid id = ulid();
  EXPECT_EQ(Ulid::parse(lower(id.to_string())).value(), id);
}

template <typename T>
class Wide : public testing::Test {};
using WideTypes = testing::Types<Uuid, Ulid, Ksuid>;
TYPED_TEST_SUITE(Wide, WideTypes, );

TYPED_TEST(Wide, TextRoundTripsAndByteTextAndObjectOrderAgree) {
  static_assert(std::is_trivially_copyable_v<TypeParam>);
  EXPECT_TRUE(holds([] {
    const auto a = any_wide<TypeParam>();
    const auto b = any_wide<TypeParam>();
    RC_ASSERT(TypeParam::parse(a.to_string()).value() == a);
    RC_ASSERT((a < b) == (a.to_string() < b.to_string()));
    RC_ASSERT((a < b) == (std::memcmp(&a, &b, sizeof a) < 0));
  }));
}

TYPED_TEST(Wide, ParsingAndFormattingAllocateNothing) {
  std::array<char, TypeParam::max_chars> text{};
  const std::size_t before = allocations();
  const char* end = TypeParam().to_chars(text.data());
  const bool good = TypeParam::parse({text.data(), end}).has_value();
  text[5] = '!';
  const bool bad = TypeParam::parse({text.data(), end}).has_value();
  EXPECT_EQ(allocations(), before);
  EXPECT_TRUE(good && !bad);
}

TYPED_TEST(Wide, TouchesNoByteOutsideItsText) {
  const auto page = static_cast<std::size_t>(getpagesize());
  void* memory = mmap(nullptr, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char* start = static_cast<char*>(memory) + page;
  ASSERT_EQ(mprotect(start, page, PROT_READ | PROT_WRITE), 0);
  for (char* text : {start, start + page - TypeParam::max_chars}) {
    EXPECT_TRUE(TypeParam::parse({text, TypeParam().to_chars(text)}));
  }
  munmap(memory, 3 * page);
}

TYPED_TEST(Wide, StreamsAndHashes) {
  std::unordered_set<std::size_t> hashes;
  for (std::size_t bit = 0; bit < 8 * sizeof(TypeParam); ++bit) {
    typename TypeParam::Bytes bytes{};
    bytes[bit / 8] = static_cast<std::uint8_t>(1U << bit % 8);
    EXPECT_TRUE(hashes.insert(std::hash<TypeParam>()(TypeParam(bytes))).second);
    std::stringstream stream;
    stream << TypeParam(bytes) << " nonsense";
    TypeParam read;
    EXPECT_TRUE(stream >> read);
    EXPECT_FALSE(stream >> read);
    EXPECT_EQ(read.bytes(), bytes);
  }
}

struct Codec {
  char* (*write)(const wide::Bytes16&, char*) noexcept;
  bool (*read)(const char*, wide::Bytes16&) noexcept;

  [[nodiscard]] std::string text_of(const wide::Bytes16& bytes) const {
    std::array<char, 36> text{};
    return {text.data(), write(bytes, text.data())};
  }
  [[nodiscard]] std::optional<wide::Bytes16> bytes_of(const std::string& text) const {
    wide::Bytes16 bytes{};
    return read(text.data(), bytes) ? std::optional(bytes) : std::nullopt;
  }
};

void expect_same(const Codec& plain, const Codec& vector) {
  EXPECT_TRUE(holds([&] {
    const auto bytes = any_wide<Uuid>().bytes();
    std::string text = plain.text_of(bytes);
    RC_ASSERT(vector.text_of(bytes) == text);
    RC_ASSERT(plain.bytes_of(text) == bytes);
    for (int changes = between(0, 2); changes > 0; --changes) {
      text[static_cast<std::size_t>(between(0, static_cast<int>(text.size()) - 1))] =
          static_cast<char>(between('-', 'z'));
    }
    RC_ASSERT(vector.bytes_of(text) == plain.bytes_of(text));
  }));
  const std::string good = plain.text_of(uuid4().bytes());
  for (std::size_t change = 0; change < 256 * good.size(); ++change) {
    std::string text = good;
    text[change / 256] = static_cast<char>(change % 256);
    ASSERT_EQ(vector.bytes_of(text), plain.bytes_of(text)) << text;
  }
}

TEST(WideText, TheVectorCodeAgreesWithThePlainCode) {
  using namespace wide;
  if (!vector::available()) GTEST_SKIP() << "this CPU runs only the plain code";
  expect_same({plain::write_uuid, plain::read_uuid}, {vector::write_uuid, vector::read_uuid});
  expect_same({plain::write_ulid, plain::read_ulid}, {vector::write_ulid, vector::read_ulid});
}

TEST(Ksuid, TextIsWhatLongDivisionGives) {
  EXPECT_TRUE(holds([] {
    const auto id = any_wide<Ksuid>();
    auto number = id.bytes();
    std::string text;
    while (text.size() < Ksuid::max_chars) {
      unsigned rest = 0;
      for (auto& byte : number) {
        rest = rest * 256 + byte;
        byte = static_cast<std::uint8_t>(rest / 62);
        rest %= 62;
      }
      text.insert(text.begin(), base62.digit(rest));
    }
    RC_ASSERT(id.to_string() == text);
  }));
}

TEST(WideRange, HoldsExactlyTheIdsOfItsWindow) {
  const WallTime from(1'775'174'400'000ms);
  const WallTime to = from + 2s;
  for (const WallTime time : {from - 1ms, from, to - 1ms, to}) {
    const bool inside = time >= from && time < to;
    EXPECT_EQ(uuid7_range(from, to).contains(uuid7_at(time)), inside);
    EXPECT_EQ(ulid_range(from, to).contains(ulid_at(time)), inside);
    EXPECT_EQ(ksuid_range(from, to).contains(ksuid_at(time)), inside);
    EXPECT_TRUE(ulid_range(from, to, 1ms).contains(ulid_at(time)));
  }
  EXPECT_TRUE(uuid7_range(to, from).empty());
  EXPECT_TRUE(ksuid_range(WallTime(), WallTime(1h)).empty());
  const auto all = ulid_range(WallTime::min(), WallTime::max(), std::chrono::milliseconds::max());
  EXPECT_EQ(all.first(), Ulid());
  EXPECT_EQ(all.last().bytes(), Uuid::max().bytes());
}

}  // namespace
}  // namespace oncely
