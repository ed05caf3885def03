#include <oncely/tickets.hpp>

#include "diagnostics/try.hpp"
#include "options/environment.hpp"

namespace oncely {

Result<Tickets> Tickets::try_from_environment(std::string_view counter, Options options) {
  const std::string url = TRY(apply_environment(options));
  return try_open(url, counter, std::move(options));
}

Tickets Tickets::from_environment(std::string_view counter, Options options) {
  return try_from_environment(counter, std::move(options)).value();
}

}  // namespace oncely
