// A deploy step that creates a namespace and a counter, and then lists who holds which node.

#include <oncely/admin.hpp>

#include <iostream>

int main(int argc, char** argv) {
  using namespace std::chrono_literals;
  const char* url = argc > 1 ? argv[1] : "local";
  const oncely::Admin admin(url, {.namespace_name = "orders"});
  admin.create_namespace({.lease = 1min});
  admin.create_counter("invoices", {.start = 1000});

  const oncely::FleetStatus fleet = admin.status();
  for (const oncely::NodeStatus& node : fleet.taken_nodes) {
    std::cout << "node " << node.node << " is taken by " << node.host << '\n';
  }
  std::cout << fleet.free_nodes << " nodes are free\n";
}
