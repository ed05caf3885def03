// Forks again and again while its generator, and others in a second thread, talk to the registry
// in ONCELY_REGISTRY. Every process prints one ID. It uses only the installed package.

#include <oncely/oncely.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <thread>

int main() {
  oncely::Snowflake ids = oncely::Snowflake::from_environment();
  if (std::signal(SIGPIPE, SIG_DFL) != SIG_DFL) return 3;  // no client library may change it
  const std::jthread busy([](const std::stop_token& stop) {
    while (!stop.stop_requested()) oncely::Snowflake::from_environment().close();
  });
  for (int round = 0; round < 20; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      std::cout << ids.next() << std::endl;
      ids.close();
      _exit(0);
    }
    int status = -1;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0) return 1;
  }
  // The children must have left the parent's connection alone.
  const auto renewals = ids.stats().renewals;
  while (ids.stats().renewals == renewals)
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  std::cout << ids.next() << std::endl;
  return ids.stats().registry_failures == 0 ? 0 : 2;
}
