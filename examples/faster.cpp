// The examples of docs/faster.md. Run it with ONCELY_REGISTRY set, for example to `local`.

#include <oncely/oncely.hpp>

#include <iostream>
#include <string>
#include <string_view>
#include <vector>

int main() try {
  auto pool = oncely::SnowflakePool::from_environment(8);
  oncely::Id id = pool.next();
  std::vector<oncely::Id> many(100'000);
  pool.fill(many);

  auto quick = oncely::Snowflake::from_environment({.cached_clock = true});
  std::cout << id << ' ' << quick.next() << '\n';

  std::vector<oncely::Uuid> keys(1000);
  oncely::fill_uuid7(keys);
  std::string lines(37 * keys.size(), ' ');
  oncely::format_uuids(keys, lines.data());

  const std::vector<std::string_view> texts{std::string_view(lines).substr(0, 36), "no UUID"};
  const oncely::Filled parsed = oncely::parse_uuids(texts, keys);
  if (parsed.error) std::cout << parsed.count << " parsed, then: " << parsed.error->what() << '\n';
} catch (const oncely::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
