// A Snowflake ID in base 32, TypeIDs, and layouts whose node comes first.

#include <oncely/ids.hpp>

#include <sstream>
#include <unordered_set>

#include "unit/properties.hpp"
#include "unit/support.hpp"

namespace oncely {
namespace {

TEST(Id, ItsDecimalTextIsTheStandardLibrarys) {
  const auto check = [](std::uint64_t number) {
    std::array<char, Id::max_chars> text{};
    return std::string_view(text.data(), Id(number).to_chars(text.data())) ==
           std::to_string(number);
  };
  // Every group of four digits stands in every place.
  for (std::uint64_t group = 0; group < 10'000; ++group) {
    ASSERT_TRUE(check(group * 1'0001'0001'0001U + (group % 1843 + 1) * 1'0000'0000'0000'0000U))
        << group;
  }
  for (std::uint64_t power = 1; power <= UINT64_MAX / 10;) {
    power *= 10;
    EXPECT_TRUE(check(power - 1) && check(power) && check(power + 1)) << power;
  }
  EXPECT_TRUE(check(0) && check(UINT64_MAX));
}

TEST(Base32, IsTheTextOfATsid) {
  for (const auto& [number, text] : {std::pair<std::uint64_t, std::string>{0, "0000000000000"},
                                     {38352658567418872, "01221H8Q1MMZR"},
                                     {392377999526722829, "0AWG1PRQQFZ8D"},
                                     {UINT64_MAX, "FZZZZZZZZZZZZ"}}) {
    EXPECT_EQ(Id(number).to_base32(), text);
    EXPECT_EQ(Id::parse_base32(text).value(), Id(number));
  }
  EXPECT_EQ(Id::parse_base32("oI22lh8qLmmzr").value(), Id(38352658567418872));
}

TEST(Base32, SortsAsTheIdsDo) {
  const Layout all_bits = Layout::parse("discord").value();
  EXPECT_TRUE(holds([&] {
    const Id one = any_id(all_bits);
    const Id other(any_id(all_bits).value() >> between(0, 63));
    RC_ASSERT((one < other) == (one.to_base32() < other.to_base32()));
    RC_ASSERT(Id::parse_base32(other.to_base32()).value() == other);
  }));
}

TEST(Base32, NamesThePlaceOfAFault) {
  for (const auto& [text, position] : {std::pair<std::string, std::size_t>{"", 0},
                                       {"01221H8Q1MMZ", 12},
                                       {"01221H8Q1MMZR0", 13},
                                       {"01221H8U1MMZR", 7},
                                       {"G000000000000", 0}}) {
    EXPECT_EQ(Id::parse_base32(text).error().position(), position) << text;
  }
}

TEST(Parsing, StaysStrictAboutWhatTheCommandReads) {
  for (const char* text : {"0AWG1PRQQFZ8D", "161d8192c8d7a002", "-9223372036854775793", "1,"}) {
    EXPECT_FALSE(Id::parse(text)) << text;
  }
  EXPECT_FALSE(Uuid::parse("0x0190b7f8bb8582b5c9428533325b988a"));
  EXPECT_FALSE(Uuid::parse("yO2rw/c4TKO2jauSqRR4ow=="));
  EXPECT_FALSE(Ksuid::parse("usr_24OnhzwMpa4sh0NQmTmICTYuFaD"));
}

TEST(TypeId, RisesAndLiesInTheRangeOfItsTime) {
  TypeId last = type_id("user");
  std::unordered_set<TypeId> seen{last};
  for (int i = 0; i < 1000; ++i) {
    const TypeId id = type_id("user");
    ASSERT_TRUE(last < id && last.to_string() < id.to_string() && seen.insert(id).second);
    last = id;
  }
  const WallTime time = last.time().value();
  EXPECT_TRUE(type_id_range("user", time, time + 1ms).contains(last));
  EXPECT_FALSE(type_id_range("user", time + 1ms, time + 1h).contains(last));
  EXPECT_FALSE(type_id_range("users", time, time + 1ms).contains(last));
  EXPECT_THROW(static_cast<void>(type_id("User")), InputError);
}

TEST(TypeId, TheLongestPassesThroughAStream) {
  const TypeId longest = type_id(std::string(TypeId::max_prefix_chars, 'a'));
  std::stringstream stream;
  TypeId back;
  stream << longest << " x";
  EXPECT_TRUE(stream >> back);
  EXPECT_EQ(back, longest);
  EXPECT_EQ(longest.to_string().size(), TypeId::max_chars);
  EXPECT_EQ(TypeId::parse("us3r_01kdvdna00fay828t5cy4tqkff").error().position(), 2U);
  EXPECT_EQ(TypeId::parse("user_01kdvDna00fay828t5cy4tqkff").error().position(), 10U);
}

TEST(NodeFirstLayout, DecodesAndComposesButHasNoRanges) {
  const Layout seata = Layout::parse("seata").value();
  const Parts parts(WallTime(1'741'674'381'629ms), 245, 3337);
  EXPECT_EQ(seata.decompose(Id(2207391485099498761)), parts);
  EXPECT_EQ(seata.compose(parts), Id(2207391485099498761));
  EXPECT_FALSE(seata.mintable() || seata.try_decompose(Id(std::uint64_t{1} << 63U)));
  EXPECT_TRUE(seata.range(parts.time(), parts.time() + 1h).empty());
}

}  // namespace
}  // namespace oncely
