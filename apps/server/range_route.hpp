#pragma once

#include <oncely/layout.hpp>

#include <string_view>

#include "server/http_message.hpp"

namespace oncely::server {

/// Answers GET /v1/range. `layout` applies unless the query names another. Throws Error.
HttpReply answer_range(std::string_view query_text, const Layout& layout);

}  // namespace oncely::server
