#include "text/alphabet.hpp"
#include "unit/support.hpp"

namespace oncely {
namespace {

const std::string key = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";

// From `openssl enc -aes-256-ecb -nopad`. The system tests work out more in the same way.
TEST(Mask, TheFormatIsPinned) {
  const Masker masker = Masker::parse(key).value();
  for (const auto& [number, token] :
       std::map<std::uint64_t, std::string>{{0, "3p4NlVhGYHueWVgnJ1aHvY"},
                                            {1, "6LgbFH7KGducpj4CoB9jpQ"},
                                            {1541815603606036480, "4HHCZDM6XmBuVrwjwMH5Xf"},
                                            {UINT64_MAX, "5P7CDqRaMV3IQ0iG2i3q63"}}) {
    EXPECT_EQ(masker.mask(Id(number)), token);
    EXPECT_EQ(masker.unmask(token), Id(number));
  }
}

TEST(Mask, AnAlteredOrNonCanonicalTokenIsRefused) {
  const Masker masker = Masker::parse(key).value();
  const std::string good = masker.mask(Id(0));
  for (std::size_t change = 0; change < 62 * good.size(); ++change) {
    std::string token = good;
    token[change / 62] = base62.digit(change % 62);
    ASSERT_EQ(masker.try_unmask(token).has_value(), token == good) << token;
  }
  // The first is the good token plus 2^128.
  EXPECT_TRUE(fails(masker.try_unmask("Bc8Pym3M1xgOgIpaC8pzXg"), ErrorCode::invalid_id, "altered"));
  EXPECT_TRUE(fails(masker.try_unmask("0" + good), ErrorCode::invalid_id, "22 characters"));
  EXPECT_TRUE(fails(masker.try_unmask(""), ErrorCode::invalid_id, "22 characters"));
  EXPECT_EQ(masker.try_unmask(good.substr(1) + "=").error().position(), 21U);
}

TEST(Mask, TheFirstKeyMasksAndAllUnmask) {
  const std::string fresh = Masker::new_key();
  const Masker before = Masker::parse(key).value();
  const Masker during = Masker::parse("# new\r\n " + fresh + "\r\n\r\n" + key + "\r\n").value();
  const Masker after = Masker::parse(fresh).value();
  const Id id(42);
  EXPECT_EQ(during.unmask(before.mask(id)), id);
  EXPECT_EQ(during.mask(id), after.mask(id));
  EXPECT_TRUE(fails(after.try_unmask(before.mask(id)), ErrorCode::invalid_id, "another key"));
}

TEST(Mask, BadKeysAreRefusedAndNeverQuoted) {
  std::string many;
  for (int i = 0; i < 17; ++i) many += key + "\n";
  for (const auto& [text, words] :
       std::map<std::string, std::string>{{"# none\n", "no key"},
                                          {"\n" + key + "0", "line 2"},
                                          {"g" + key.substr(1), "line 1"},
                                          {many, "16 keys"}}) {
    const auto masker = Masker::parse(text);
    ASSERT_TRUE(fails(masker, ErrorCode::invalid_argument, words));
    EXPECT_FALSE(mentions(masker.error(), "0a0b"));
  }
  EXPECT_TRUE(fails(Masker::try_open("/dev/zero"), ErrorCode::invalid_argument, "64 KiB"));
  EXPECT_TRUE(fails(Masker::try_open("/"), ErrorCode::system, "directory"));
}

}  // namespace
}  // namespace oncely
