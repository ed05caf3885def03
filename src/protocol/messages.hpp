#pragma once

// What the state machines ask of a registry, and what it answers.

#include <oncely/result.hpp>
#include <oncely/time.hpp>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "id/now.hpp"

namespace oncely {

struct Read {
  std::vector<std::string> keys;  ///< At most 100. None means every record of the namespace.
  bool want_clock = false;        ///< Tell the registry's clock even if that costs a write.
};

struct Snapshot {
  std::map<std::string, std::string, std::less<>> rows;  ///< Absent keys are left out.
  std::optional<WallTime> clock;

  [[nodiscard]] std::optional<std::string> find(std::string_view key) const {
    const auto row = rows.find(key);
    return row == rows.end() ? std::nullopt : std::optional(row->second);
  }
};

/// A compare-and-swap on the whole value. Version numbers would not do: they repeat after a
/// restore.
struct Write {
  std::string key;
  std::optional<std::string> expected;  ///< Nothing means that the key must be absent.
  std::string desired;
};

/// A certain outcome. Any doubt is an Error instead: that write may have landed, or may yet.
struct Written {
  bool applied = false;  ///< And durable. False means that the value was not the expected one.
  std::optional<WallTime> clock;
};

/// Do nothing until this time. Waking earlier is harmless.
struct Sleep {
  BootTime until;
};

/// There is nothing more to do, ever.
struct Stop {};

/// A Sleep is over, or was cut short.
struct Wake {};

}  // namespace oncely
