#pragma once

namespace oncely {

/// Makes SQLite registries use the same SQLite as the loaded library at `path`, or as the main
/// program if `path` is null. libsqlite3.hpp says why. Call this before any registry is opened.
void use_sqlite_of(const char* path);

}  // namespace oncely
