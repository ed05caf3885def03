#include "text/json.hpp"

#include <gtest/gtest.h>

namespace oncely {
namespace {

using namespace std::string_literals;

TEST(Json, OnlyTheStringsAndIntegersOfTheOutermostObjectAreRead) {
  const JsonFields fields =
      JsonFields::parse(R"( {"in": {"n": 1, "deep": [2]}, "n": -7, "s": "\u0041\"", "f": 7.5} )")
          .value();
  EXPECT_EQ(fields.number("n"), -7);
  EXPECT_EQ(fields.text("n"), std::nullopt);
  EXPECT_EQ(fields.text("s"), "A\"");
  EXPECT_TRUE(fields.has("f"));
  EXPECT_EQ(fields.text("f"), std::nullopt);
  EXPECT_EQ(fields.text("in"), std::nullopt);
  EXPECT_FALSE(fields.has("deep"));
}

TEST(Json, ANumberIsExactOrAbsent) {
  const auto number = [](const std::string& digits) {
    return JsonFields::parse(R"({"n":)" + digits + '}').value().number("n");
  };
  EXPECT_EQ(number("9223372036854775807"), INT64_MAX);
  EXPECT_EQ(number("-9223372036854775808"), INT64_MIN);
  for (const char* inexact : {"9223372036854775808", "-9223372036854775809", "7e1", "7.0"}) {
    EXPECT_EQ(number(inexact), std::nullopt) << inexact;
  }
}

TEST(Json, AnythingButOneSmallObjectIsRefused) {
  std::string crowded = R"({"":0)";
  for (int i = 0; i < 100; ++i) crowded += ",\"" + std::to_string(i) + "\":0";
  const std::string deep = R"({"a":)" + std::string(16, '[') + std::string(16, ']') + '}';
  for (const std::string& json :
       {""s, "7"s, "[{}]"s, "{}{}"s, "{}\0x"s, R"({"a":07})"s, R"({"a":1,})"s, R"({"a":1,"a":1})"s,
        "{\"a\":\"\xFF\"}"s, crowded + '}', deep}) {
    EXPECT_FALSE(JsonFields::parse(json)) << json;
  }
}

}  // namespace
}  // namespace oncely
