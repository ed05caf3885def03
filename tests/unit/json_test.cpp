#include "text/json.hpp"

#include <gtest/gtest.h>

namespace oncely {
namespace {

std::string verdict(const std::string& json) {
  const auto fields = JsonFields::parse(json);
  if (!fields) return "refused";
  std::string seen;
  for (const char* key : {"a", "b", ""}) {
    const auto number = fields->number(key);
    seen += fields->text(key).value_or(fields->has(key) ? "other" : "absent") + '/' +
            (number ? std::to_string(*number) : "") + ' ';
  }
  return seen;
}

// A leading space sends any text to the full lexer.
TEST(Json, TheShortcutForCompactRecordsAgreesWithTheLexer) {
  const std::vector<std::string> values{"0",
                                        "-0",
                                        "7",
                                        "-7",
                                        "07",
                                        "-07",
                                        "-",
                                        "+7",
                                        "7.5",
                                        "7e1",
                                        "",
                                        "true",
                                        "\"\"",
                                        "\"x\"",
                                        "\"x",
                                        "\"x7",
                                        R"("\"")",
                                        R"("\u0041")",
                                        "\"\n\"",
                                        "\"\xFF\"",
                                        "9223372036854775807",
                                        "9223372036854775808",
                                        "-9223372036854775808",
                                        "-9223372036854775809"};
  for (const std::string& value : values) {
    for (const char* before : {R"({"a":)", R"({"b":1,"a":)", R"({"a":1,"a":)", R"({"":)", "{"}) {
      for (const char* after : {"}", R"(,"b":"y"})", ",}", "}}", "} ", ""}) {
        const std::string json = before + value + after;
        EXPECT_EQ(verdict(json), verdict(' ' + json)) << json;
      }
    }
  }
  EXPECT_EQ(verdict(R"({"a":-7,"b":"y"})"), "other/-7 y/ absent/ ");
}

}  // namespace
}  // namespace oncely
