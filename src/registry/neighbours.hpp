#pragma once

// The back ends share these parts of `Registry::read_neighbours`.

#include <cstddef>
#include <map>
#include <string>

namespace oncely {

/// Holds one record of each namespace, by the namespace's name.
using Neighbours = std::map<std::string, std::string>;

/// A back end looks at no more than this many other namespaces, in the order of their names.
inline constexpr std::size_t most_neighbours = 1000;

/// This query for SQLite and PostgreSQL gives each namespace once, in order, in the column `space`,
/// and then a NULL. It steps through the primary key, where DISTINCT would read every record.
inline constexpr const char* walk_over_namespaces =
    "WITH RECURSIVE walk(space) AS (SELECT min(namespace) FROM oncely_records UNION ALL "
    "SELECT (SELECT min(namespace) FROM oncely_records WHERE namespace > space) FROM walk "
    "WHERE space IS NOT NULL) SELECT space FROM walk";

}  // namespace oncely
