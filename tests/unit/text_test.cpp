#include "text/json.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"
#include "unit/support.hpp"
#include "url/url.hpp"

namespace oncely {
namespace {

constexpr WallTime noon{1'775'217'600'000ms};  // 2026-04-03T12:00:00Z

TEST(Times, AreReadAsPeopleTypeThem) {
  for (const char* text :
       {"2026-04-03T12:00:00Z", "2026-04-03t12:00:00z", "2026-04-03T14:00:00+02:00",
        "2026-04-03T06:30:00-05:30", "2026-04-03T17:30+0530", "2026-04-03 12:00:00",
        "2026-04-03 12:00", "2026-04-03 12:00:00+00", "2026-04-03 13:00:00.000412+01",
        "2026-04-03 12:00:00 UTC", "2026-04-03 12:00:00 +0000 UTC", " 2026-4-3 12:00 ",
        "1775217600", "1775217600000", "now", "NOW", "+0s"}) {
    EXPECT_EQ(parse_time(text, noon).value(), noon) << text;
  }
  EXPECT_EQ(parse_time("2026-04-03", noon).value(), noon - 12h);
  EXPECT_EQ(parse_time("2026-04-03 UTC", noon).value(), noon - 12h);
  EXPECT_EQ(parse_time("1775217600.25", noon).value(), noon + 250ms);
  EXPECT_EQ(parse_time("-1h", noon).value(), noon - 1h);
  EXPECT_EQ(parse_time("+70s", noon).value(), noon + 70s);
}

TEST(Times, AreNeverGuessed) {
  for (const char* text : {"03/04/2026", "3.4.2026", "03-04-2026 12:00"}) {
    EXPECT_TRUE(fails(parse_time(text, noon), ErrorCode::invalid_argument, "ambiguous")) << text;
  }
  for (const char* text :
       {"", "2026", "20260403", "2026-02-30", "2026-04-03T24:00", "2026-04-03T",
        "2026-04-03 12:00 CET", "2026-04-03 12:00 PM", "1775217600000000", "-1"}) {
    EXPECT_TRUE(fails(parse_time(text, noon), ErrorCode::invalid_argument)) << text;
  }
}

TEST(Times, PrintInUtcAtAnyDate) {
  EXPECT_EQ(format_time(noon + 7ms), "2026-04-03T12:00:00.007Z");
  EXPECT_EQ(format_time(WallTime(-1ms)), "1969-12-31T23:59:59.999Z");
  EXPECT_EQ(format_time(WallTime(-12'219'292'800'000ms)), "1582-10-15T00:00:00.000Z");
  EXPECT_EQ(format_time(WallTime(281'474'976'710'655ms)), "10889-08-02T05:31:50.655Z");
}

TEST(Durations, NeedAUnitAndWholeMilliseconds) {
  EXPECT_EQ(parse_duration("250ms").value(), 250ms);
  EXPECT_EQ(parse_duration("1.5s").value(), 1500ms);
  EXPECT_EQ(parse_duration("1h30m").value(), 90min);
  EXPECT_EQ(parse_duration("0").value(), 0ms);
  for (const char* text : {"", "30", "-1s", "0.5ms", "1s1", "1y", "999999999999999d"}) {
    EXPECT_TRUE(fails(parse_duration(text), ErrorCode::invalid_argument)) << text;
  }
}

TEST(Text, StaysTextOnATerminalAndInJson) {
  EXPECT_EQ(printable("a\x1b[2J\n\xC2\x9B\xFF\xC3\xBC"), "a\\x1b[2J\\x0a\\xc2\\x9b\\xff\xC3\xBC");
  EXPECT_EQ(printable("abcdef", 3), "abc...");
  EXPECT_EQ(json_string("\"\n\xFF"), R"("\"\n\ufffd")");
}

TEST(Url, TakesSeveralEndpointsCredentialsAndParameters) {
  const Url url = Url::parse("etcds://me:p%40ss@a:1,[::1]/x/y/?ca=c%20a", 2379, {"ca"}).value();
  EXPECT_EQ(url.user + ' ' + url.password + ' ' + url.path, "me p@ss /x/y");
  EXPECT_EQ(url.endpoints.at(0).to_string() + ' ' + url.endpoints.at(1).to_string(),
            "a:1 [::1]:2379");
  EXPECT_EQ(url.parameter("ca"), "c a");
}

TEST(Url, NeverShowsAPasswordEvenWhenMalformed) {
  for (const char* text :
       {"etcd://me:SECRET@host:0", "etcd://me:1/SECRET@host", "etcd://me:a@SECRET@host:x",
        "etcd://me:SECRET%@host", "etcd://host?password=SECRET", "etcd://host?password=a&SECRET",
        "etdc://me:SECRET@host", "me:SECRET@host", "etcd://me:SECRET?@host",
        "host=db password = SECRET", "etcd://host?pwd=SECRET",
        "postgresql://h?password=a@SECRET"}) {
    const auto opened = open_registry(text, "default");
    ASSERT_TRUE(fails(opened, ErrorCode::invalid_argument)) << text;
    EXPECT_FALSE(mentions(opened.error(), "SECRET")) << opened.error().what();
  }
}

}  // namespace
}  // namespace oncely
