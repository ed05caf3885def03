#include <oncely/format.hpp>

#include <cstdlib>
#include <set>
#include <sstream>

#include "admin/counters.hpp"
#include "support.hpp"

namespace oncely {
namespace {

using namespace std::literals;

/// Sets a variable for as long as it lives.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    setenv(name, value.c_str(), 1);
  }
  ~Variable() { unsetenv(name_); }

 private:
  const char* name_;
};

// The first two tests use `namespace_name` as programs did when it was a plain std::string.

TEST(NamespaceName, TakesEveryKindOfString) {
  const std::string text = "orders";
  for (const SnowflakeOptions& options : {
           SnowflakeOptions{.namespace_name = "orders"},
           {.namespace_name = text},
           {.namespace_name = "ord"s + "ers"},
           {.namespace_name = text.c_str()},
           {.namespace_name{text}},
           {.namespace_name = {"orders!", 6}},
           {.namespace_name = {text.begin(), text.end()}},
           {.namespace_name = std::filesystem::path(text)},
           {"orders"},
       }) {
    EXPECT_EQ(options.namespace_name, text);
  }
  TicketsOptions options{.namespace_name = {}};
  auto& name = options.namespace_name;
  EXPECT_EQ(name, "");
  EXPECT_EQ(name = "a", "a");
  EXPECT_EQ(name = text, text);
  EXPECT_EQ(name = "b"s, "b");
  EXPECT_EQ(name = "c"sv, "c");
  EXPECT_EQ(name = 'd', "d");
  EXPECT_EQ((name = {'e', 'f'}), "ef");
  EXPECT_EQ((name = {"gh", 1}), "g");
  EXPECT_EQ(name = {}, "");
  EXPECT_EQ(name = SnowflakeOptions().namespace_name, "default");
}

TEST(NamespaceName, ServesWhereAStringDid) {
  SnowflakeOptions options;
  auto& name = options.namespace_name;
  std::string other = "other";
  EXPECT_TRUE(name == "default" && "default"sv == name && name < other && other != name);
  EXPECT_TRUE(name == TicketsOptions().namespace_name);
  EXPECT_EQ("<" + name + '/' + (name + name) + other, "<default/defaultdefaultother");
  EXPECT_EQ((std::ostringstream() << name).str(), "default");
  EXPECT_EQ(fmt::format("{:>8}", name), " default");
  const std::string_view view = name;
  std::string& reference = name;
  EXPECT_EQ(view.data(), reference.data());
  EXPECT_EQ(&(name.empty() ? other : name), &reference);
  EXPECT_EQ(name.empty() ? "none" : name, "default");
  EXPECT_EQ(name.empty() ? "none"s : name, "default");
  EXPECT_EQ(name.empty() ? name : std::as_const(other), "other");
  EXPECT_EQ(name.empty() ? "none"sv : name, "default");
  EXPECT_EQ(std::hash<decltype(options.namespace_name)>()(name),
            std::hash<std::string>()("default"));
  EXPECT_TRUE(std::set<std::string>{name}.contains(name));
  std::swap(name, other);
  EXPECT_EQ(name, "other");
  std::istringstream("read") >> name;
  EXPECT_EQ(name, "read");
}

TEST(Environment, ReplacesANamespaceOnlyIfTheProgramGaveNone) {
  const TestRegistry registry;
  const Variable url("ONCELY_REGISTRY", registry.url());
  const Variable name("ONCELY_NAMESPACE", "other");
  const SnowflakeOptions untouched;
  EXPECT_TRUE(
      fails(Snowflake::try_from_environment(untouched), ErrorCode::namespace_missing, "other"));
  std::array<SnowflakeOptions, 3> given{{{.namespace_name = "default"}}};
  given[1].namespace_name = "default";
  given[2].namespace_name += "-2";
  for (const SnowflakeOptions& options : given) {
    EXPECT_TRUE(fails(Snowflake::try_from_environment(options), ErrorCode::invalid_argument,
                      "unset the variable"));
  }
  EXPECT_TRUE(fails(Tickets::try_from_environment("orders", {.namespace_name = "default"}),
                    ErrorCode::invalid_argument, "unset the variable"));
  const Variable same("ONCELY_NAMESPACE", "default");
  EXPECT_TRUE(Snowflake::try_from_environment(given[0]));
}

TEST(Environment, OpensTicketsWithTheirOwnVariablesAlone) {
  const TestRegistry registry;
  init_counter(*registry.connect(), "orders", {}, 30s).value();
  EXPECT_TRUE(
      fails(Tickets::try_from_environment("orders"), ErrorCode::invalid_argument, "not set"));
  const Variable url("ONCELY_REGISTRY", registry.url());
  const Variable node("ONCELY_NODE", "not for tickets");
  const Variable block("ONCELY_BLOCK", "70");
  Tickets tickets = Tickets::from_environment("orders", {.block = 5});
  EXPECT_EQ(tickets.next(), Ticket(1));
  EXPECT_EQ(tickets.stats().block_size, 70U);
  const Variable bad("ONCELY_MAX_BLOCK", "0");
  EXPECT_TRUE(fails(Tickets::try_from_environment("orders"), ErrorCode::invalid_argument,
                    "ONCELY_MAX_BLOCK"));
}

TEST(Options, AValueOutOfRangeIsRefusedByName) {
  const TestRegistry registry;
  for (const auto& [options, words] : std::vector<std::pair<SnowflakeOptions, const char*>>{
           {{.node = 1, .nodes = NodeRange{1, 2}}, "not both"},
           {{.nodes = NodeRange{2, 1}}, "lower node"},
           {{.max_drift = -1ms}, "max-drift must"},
           {{.start_timeout = 48h + 1ms}, "start-timeout must"},
           {{.registry_timeout = 0ms}, "registry-timeout must"},
           {{.label = std::string(101, 'x')}, "label must"}}) {
    EXPECT_TRUE(
        fails(Snowflake::try_open(registry.url(), options), ErrorCode::invalid_argument, words));
  }
  EXPECT_TRUE(
      Snowflake::try_open(registry.url(), {.max_wait = 48h, .label = std::string(100, 'x')}));
  for (const auto& [options, words] : std::vector<std::pair<TicketsOptions, const char*>>{
           {{.block = 0}, "block must"},
           {{.max_block = 999}, "at most max-block"},
           {{.max_block = 1'000'000'001}, "max-block must"},
           {{.max_wait = 49h}, "max-wait must"}}) {
    EXPECT_TRUE(fails(Tickets::try_open(registry.url(), "orders", options),
                      ErrorCode::invalid_argument, words));
  }
}

}  // namespace
}  // namespace oncely
