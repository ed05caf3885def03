// A program that embeds the library, for tests that need it in a process of its own. It takes its
// options from ONCELY_* variables, prints events on stderr, and answers each line of stdin with one
// JSON object: "next COUNT", "stats" or "close".

#include <oncely/oncely.hpp>

#include <iostream>

#include "text/json.hpp"

namespace {

using namespace oncely;

JsonWriter& add(JsonWriter& json, const Error& error) {
  return json.text("error", to_string(error.code())).text("message", error.message());
}

std::string next(Snowflake& generator, int count) {
  JsonWriter json;
  std::vector<std::string> ids;
  try {
    while (count-- > 0) ids.push_back(generator.next().to_string());
  } catch (const Error& error) {
    add(json, error);
  }
  return json.raw("ids", json_array(ids)).str();
}

std::string stats(const Snowflake& generator) {
  const Snowflake::Stats stats = generator.stats();
  JsonWriter json;
  json.flag("ready", stats.ready).number("refusals", stats.refusals.total());
  json.number("claims", stats.claims).number("renewals", stats.renewals);
  json.number("failures", stats.registry_failures);
  json.number("drift_ms", stats.drift.count()).number("lease_left_ms", stats.lease_left.count());
  if (stats.node) json.number("node", *stats.node);
  if (stats.trouble) add(json, *stats.trouble);
  return json.str();
}

void serve(Snowflake& generator) {
  std::cout << stats(generator) << std::endl;
  for (std::string command; std::cin >> command;) {
    int count = 0;
    if (command == "close") generator.close();
    const bool minting = command == "next" && std::cin >> count;
    std::cout << (minting ? next(generator, count) : stats(generator)) << std::endl;
  }
}

}  // namespace

int main() {
  Snowflake::Options options;
  options.on_event = [](const Event& event) {
    std::cerr << std::string(to_string(event.kind)) + ": " + event.message + '\n';
  };
  try {
    Snowflake generator = Snowflake::from_environment(options);
    serve(generator);
    return 0;
  } catch (const Error& error) {
    JsonWriter json;
    std::cout << add(json, error).str() << '\n';
    return 1;
  }
}
