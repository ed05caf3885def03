#pragma once

#include <oncely/snowflake.hpp>

#include <system_error>
#include <thread>
#include <vector>

namespace oncely {

/// Closes generators in parallel, so that the timeouts do not add up if their registry hangs.
inline void close_together(const std::vector<Snowflake*>& generators) {
  std::vector<std::jthread> closing;
  closing.reserve(generators.size());
  for (Snowflake* generator : generators) {
    try {
      closing.emplace_back([generator] { generator->close(); });
    } catch (const std::system_error&) {
      generator->close();
    }
  }
}

}  // namespace oncely
