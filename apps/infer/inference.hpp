#pragma once

#include <oncely/layout.hpp>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "infer/epoch.hpp"
#include "infer/row_store.hpp"
#include "infer/split.hpp"
#include "infer/tick.hpp"

namespace oncely::infer {

/// What a table shows of its IDs' layout.
struct Inference {
  enum class Outcome : std::uint8_t {
    snowflake,   ///< The members below are set only with this outcome.
    counter,     ///< The IDs lie too close together to hold a time.
    unrelated,   ///< The IDs do not rise with time.
    clustered,   ///< They do not seem to rise with time, but lie in a few clusters.
    unsteady,    ///< They rise with time, but at no steady rate.
    no_layout,   ///< They rise at a steady rate, which no layout that was tried explains.
    too_little,  ///< There are too few rows, or too few different times.
  };

  Outcome outcome = Outcome::too_little;
  Layout layout{};
  std::vector<std::string_view> presets{};  ///< Those that fit. `layout` is the first of them.
  bool rate_sure = false;
  TickFit tick{};
  EpochFit epoch{};
  SplitFit split{};
  std::uint64_t fitting_rows = 0;
  Id highest{};  ///< The highest ID of the rows that fit.
  /// For each node, whether a row that fits has it.
  std::vector<bool> nodes{};
  /// For each node, whether only rows with a wrong or missing time have it.
  std::vector<bool> other_nodes{};
};

/// Works out the layout. `column.resolution` is found from the rows.
Inference infer_layout(const RowStore& rows, TimeColumn column);

}  // namespace oncely::infer
