#pragma once

#include <cstdint>
#include <memory>

#include "registry/sql_registry.hpp"
#include "url/url.hpp"

namespace oncely {

/// These are the values of the `mysql` client's --ssl-mode, from the weakest to the strongest.
enum class MysqlTls : std::uint8_t { disabled, preferred, required, verify_ca, verify_identity };

/// `url` must outlive the connection. The second cell of the status row is 1 if the server syncs
/// each commit. A statement can read the row's two cells as @oncely_replica and @oncely_synced.
std::unique_ptr<SqlConnection> new_mysql_connection(const Url& url, MysqlTls tls);

}  // namespace oncely
