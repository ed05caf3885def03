#pragma once

#include <cstdint>
#include <memory>

#include "registry/sql_registry.hpp"
#include "url/url.hpp"

namespace oncely {

/// The values of the `mysql` client's --ssl-mode, from the weakest up.
enum class MysqlTls : std::uint8_t { disabled, preferred, required, verify_ca, verify_identity };

/// `url` must outlive the connection. The second cell of the status row is 1 if the server syncs
/// each commit. A statement finds the two cells in @oncely_replica and @oncely_synced.
std::unique_ptr<SqlConnection> new_mysql_connection(const Url& url, MysqlTls tls);

}  // namespace oncely
