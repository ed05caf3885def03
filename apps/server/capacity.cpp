#include "server/capacity.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>

#include "server/limits.hpp"
#include "server/log.hpp"

namespace oncely::server {
namespace {

std::size_t raise_limit_on_files() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  // On macOS the hard limit can be infinite, and yet a soft limit above 10,240 can be refused.
  files.rlim_cur =
      files.rlim_max == RLIM_INFINITY ? std::max<rlim_t>(files.rlim_cur, 10'240) : files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  getrlimit(RLIMIT_NOFILE, &files);
  return files.rlim_cur;
}

}  // namespace

Capacity plan_capacity(const Config& config) {
  const std::size_t files = raise_limit_on_files();
  const std::size_t for_registry =
      32 + 10 * (config.threads + config.grant_connections) + 4 * limits::open_counters;
  const std::size_t room = files - std::min(for_registry, files * 3 / 4);
  // The reserve gets what is spare. If little is, it takes an eighth, or up to half of a tiny room.
  const std::size_t spare = room - std::min(room, config.max_connections);
  const std::size_t share = std::max(room / 8, std::min<std::size_t>((room + 1) / 2, 16));
  const std::size_t reserve = std::min(std::max(spare, share), limits::reserve_connections);
  if (room - reserve >= config.max_connections) {
    return {config.max_connections, reserve, "raise --max-connections"};
  }
  log(Severity::warning, "few_descriptors",
      fmt::format("the limit of {} open files leaves room for {} connections", files,
                  room - reserve));
  return {room - reserve, reserve,
          fmt::format("raise the limit of {} open files (ulimit -n), which leaves no room for "
                      "--max-connections {}",
                      files, config.max_connections)};
}

}  // namespace oncely::server
