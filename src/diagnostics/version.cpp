#include <oncely/version.hpp>

namespace oncely {

const char* version() noexcept { return ONCELY_VERSION_STRING; }

}  // namespace oncely
