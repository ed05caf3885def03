// Tests what a program does during an outage of its registry, with no server and no sleep.

#include <oncely/oncely.hpp>
#include <oncely/testing.hpp>

#include <iostream>

int main() {
  using namespace std::chrono_literals;
  oncely::ManualClock clock;  // starts at 2026-01-01T00:00:00Z
  oncely::MemoryRegistry registry(clock);
  auto ids = oncely::Snowflake::open(registry.url());
  std::cout << ids.next() << '\n';  // 264905529753600000, in every run

  registry.set_reachable(false);
  clock.advance(1min);
  std::cout << to_string(ids.try_next().error().code()) << '\n';  // lease_expired

  registry.set_reachable(true);
  clock.advance(2s);
  std::cout << ids.next() << '\n';  // 264905789800448000
}
