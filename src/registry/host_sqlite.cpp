#include "registry/host_sqlite.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "registry/client_library.hpp"
#include "registry/libsqlite3.hpp"

namespace oncely {

void use_sqlite_of(const char* path) {
  const std::vector<os::SharedLibrary::Symbol> symbols{ONCELY_LIBSQLITE3_SYMBOLS(ONCELY_SYMBOL)};
  void* const host = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  const auto address = [host](const auto& symbol) { return dlsym(host, symbol.name); };
  beside_another_sqlite = host == nullptr || !std::ranges::all_of(symbols, address);
  if (beside_another_sqlite) return;
  for (const auto& symbol : symbols) {
    const void* const found = address(symbol);
    std::memcpy(symbol.pointer, static_cast<const void*>(&found), sizeof found);
  }
}

}  // namespace oncely
