#pragma once

#include <oncely/version.h>

namespace oncely {

/// Returns the version of the library that the program was linked with, such as "0.1.0".
[[nodiscard]] const char* version() noexcept;

}  // namespace oncely
