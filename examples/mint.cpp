#include <oncely/oncely.hpp>

#include <iostream>

int main() try {
  auto ids = oncely::Snowflake::from_environment();  // leases a node from $ONCELY_REGISTRY
  oncely::Id id = ids.next();                        // thread-safe; throws rather than repeat
  std::cout << id << " from node " << ids.layout().decompose(id).node() << '\n';
} catch (const oncely::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
