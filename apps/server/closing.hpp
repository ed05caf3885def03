#pragma once

#include <oncely/snowflake.hpp>

#include <functional>
#include <system_error>
#include <thread>
#include <vector>

namespace oncely {

/// Closes generators in parallel, so that the timeouts do not add up if their registry hangs.
/// `generator_of` finds the generator in each of `owners`.
template <typename Owners, typename Projection = std::identity>
void close_together(Owners& owners, Projection generator_of = {}) {
  std::vector<std::jthread> closing;
  for (auto& owner : owners) {
    Snowflake& generator = std::invoke(generator_of, owner);
    try {
      closing.emplace_back([&generator] { generator.close(); });
    } catch (const std::system_error&) {
      generator.close();
    }
  }
}

}  // namespace oncely
