#include <rapidcheck.h>

#include <algorithm>
#include <sstream>
#include <unordered_set>

#include "unit/known_answers.hpp"
#include "unit/properties.hpp"
#include "unit/support.hpp"

namespace oncely {
namespace {

Layout layout_of(std::string_view text) { return Layout::parse(text).value(); }
WallTime at(std::int64_t unix_ms) { return WallTime(std::chrono::milliseconds(unix_ms)); }

TEST(Layout, DecodesEveryKnownAnswer) {
  for (const Row& row : known_answers("snowflake.tsv")) {
    SCOPED_TRACE(row.at("id"));
    const Layout layout = layout_of(row.at("layout"));
    const Id id = Id::parse(row.at("id")).value();
    const Parts parts = layout.decompose(id);
    EXPECT_EQ(parts.time(), at(std::stoll(row.at("unix_ms"))));
    EXPECT_TRUE(row.at("node").empty() || row.at("node") == std::to_string(parts.node()));
    EXPECT_TRUE(row.at("sequence").empty() ||
                row.at("sequence") == std::to_string(parts.sequence()));
    EXPECT_EQ(layout.compose(parts), id);
  }
}

TEST(Layout, RefusesEveryKnownBadId) {
  for (const Row& row : known_answers("invalid.tsv")) {
    const auto id = Id::parse(row.at("text"));
    if (row.at("kind") == "snowflake") {
      EXPECT_TRUE(fails(id, ErrorCode::invalid_id));
    } else if (row.at("kind") == "snowflake-twitter") {
      EXPECT_TRUE(fails(layout_of("twitter").try_decompose(*id), ErrorCode::invalid_id, "63 bits"));
    }
  }
}

TEST(Layout, TheFirstReleasesPresetsKeepTheirNamesAndEpochs) {
  const std::map<std::string_view, std::int64_t> epochs{
      {"default", 1704067200000},    {"twitter", 1288834974657},
      {"discord", 1420070400000},    {"instagram", 1314220021721},
      {"sonyflake", 1409529600000},  {"tsid", 1577836800000},
      {"sonyflake2", 1735689600000}, {"mastodon", 0}};
  for (const auto& [name, epoch] : epochs) {
    EXPECT_EQ(layout_of(name).epoch(), at(epoch));
    EXPECT_EQ(layout_of(layout_of(name).spec()).name(), name);
  }
  EXPECT_EQ(layout_of("default"), Layout());
}

TEST(Layout, EndsBeforeTheSignBit) {
  EXPECT_EQ(layout_of("instagram").end(), at(2413731649497));
  EXPECT_EQ(Layout().end(), at(1704067200000 + (std::int64_t{1} << 41)));
  EXPECT_DOUBLE_EQ(Layout().lifetime_used(at(1704067200000 + (std::int64_t{1} << 39))), 0.25);
}

TEST(Layout, SaysWhatIsWrongWithASpec) {
  for (const auto& [spec, words] : std::map<std::string, std::string>{
           {"twiter", "presets: default, twitter"},
           {"time:42,node:11,sequence:12", "65 bits"},
           {"sequence:12,time:41,node:10", "time first"},
           {"time:41,sequence:12", "time first"},
           {"time:41,node:5,node:5,sequence:12", "twice"},
           {"time:41,node:0,sequence:12", "width"},
           {"time:30,node:25,sequence:8", "at most 24"},
           {"time:60,node:1,sequence:1", "million years"},
           {"time:41,node:10,sequence:12,tick=0", "tick"},
           {"time:41,node:10,sequence:12,epoch=now", "no time"},
           {"time:41,node:10,sequence:12,epoch=1969-01-01", "1970"}}) {
    EXPECT_TRUE(fails(Layout::parse(spec), ErrorCode::invalid_argument, words)) << spec;
  }
}

TEST(Layout, RefusesPartsThatDoNotFitAndNeverMasksThem) {
  const Layout layout;
  const auto code = ErrorCode::invalid_argument;
  EXPECT_TRUE(fails(layout.try_compose({layout.epoch(), 1024, 0}), code, "node 1024"));
  EXPECT_TRUE(fails(layout.try_compose({layout.epoch(), 0, 4096}), code, "sequence 4096"));
  EXPECT_TRUE(fails(layout.try_compose({layout.epoch() - 1ms, 0, 0}), code, "outside"));
  EXPECT_TRUE(fails(layout.try_compose({layout.end(), 0, 0}), code, "outside"));
}

TEST(Layout, ComposeInvertsDecomposeAndASpecSurvivesPrinting) {
  EXPECT_TRUE(holds([] {
    const Layout layout = any_layout();
    const Id id = any_id(layout);
    RC_ASSERT(layout.compose(layout.decompose(id)).value() == id.value());
    RC_ASSERT(layout_of(layout.spec()) == layout);
    std::uint64_t rebuilt = 0;
    for (const Layout::Field& field : layout.fields()) rebuilt |= field.of(id) << field.shift;
    RC_ASSERT(rebuilt == id.value());
  }));
}

TEST(Layout, ARangeHoldsExactlyTheIdsWhoseTickOverlapsTheWindow) {
  EXPECT_TRUE(holds([] {
    const Layout layout = any_layout();
    const Id id = any_id(layout);
    const WallTime start = layout.decompose(id).time();
    const WallTime from = start + between(-30, 30) * 1ms;
    const WallTime to = from + between(1, 30) * 1ms;
    const auto slack = between(0, 5) * 1ms;
    const bool overlaps = start + layout.tick() > from - slack && start < to + slack;
    RC_ASSERT(layout.range(from, to, slack).contains(id) == overlaps);
  }));
}

TEST(Layout, RangesStopAtBothEndsOfTime) {
  const Layout layout;
  const auto all = layout.range(WallTime::min(), WallTime::max(), 1h);
  EXPECT_EQ(all.first(), Id(0));
  EXPECT_EQ(all.last().to_int64(), INT64_MAX);
  EXPECT_TRUE(layout.range(at(0), layout.epoch()).empty());
  EXPECT_TRUE(layout.range(layout.end(), WallTime::max()).empty());
  EXPECT_TRUE(layout.range(layout.epoch() + 1s, layout.epoch() + 1s).empty());
}

TEST(Id, PartitionIsEvenAtOneIdATickWhereAModuloIsNot) {
  for (std::uint64_t n = 2; n <= 256; ++n) {
    std::vector<int> sizes(n);
    for (std::uint64_t tick = 0; tick < 400 * n; ++tick) ++sizes.at(partition(Id(tick << 22U), n));
    const auto [smallest, largest] = std::minmax_element(sizes.begin(), sizes.end());
    EXPECT_TRUE(*smallest > 300 && *largest < 500) << n;  // five standard deviations
  }
}

TEST(Id, PartitionNeverChanges) {
  // SplitMix64's first output from seed 0 is the finaliser of its increment.
  EXPECT_EQ(partition(Id(0x9e3779b97f4a7c15), UINT64_MAX), 0xe220a8397b1dcdafU);
  EXPECT_EQ(partition(Id(0x9e3779b97f4a7c15), 1000), 0xe220a8397b1dcdafU % 1000);
  EXPECT_THROW(static_cast<void>(partition(Id(1), 0)), InputError);
}

TEST(Id, ParsingIsStrictAndPointsAtTheFault) {
  EXPECT_EQ(Id::parse("18446744073709551615").value(), Id(UINT64_MAX));
  EXPECT_TRUE(fails(Id::parse("18446744073709551616"), ErrorCode::invalid_id, "64 bits"));
  EXPECT_EQ(Id::parse("12x4").error().position(), 2U);
  for (const char* text : {"+1", " 1", "1 ", "0x1", "1.5", "e5"}) {
    EXPECT_TRUE(fails(Id::parse(text), ErrorCode::invalid_id, "only the digits")) << text;
  }
  for (const char* text : {"1.75929E+17", "1,75929E+17", "2e17", "175929000000000000.00"}) {
    EXPECT_TRUE(fails(Id::parse(text), ErrorCode::invalid_id, "digits were lost")) << text;
  }
}

TEST(Id, IsAPlainValue) {
  static_assert(std::is_trivially_copyable_v<Id> && !std::is_convertible_v<std::uint64_t, Id>);
  std::stringstream stream;
  stream << Id(42) << " x";
  Id id;
  EXPECT_TRUE(stream >> id);
  EXPECT_FALSE(stream >> id);
  EXPECT_EQ((std::unordered_set{id, Id(42), Id(43)}).size(), 2U);
}

}  // namespace
}  // namespace oncely
