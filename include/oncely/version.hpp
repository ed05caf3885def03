#pragma once

namespace oncely {

/// The library's version, such as "0.1.0".
[[nodiscard]] const char* version() noexcept;

}  // namespace oncely
