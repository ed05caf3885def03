#include "os/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstring>
#include <mutex>
#include <vector>

#include "os/fork.hpp"
#include "text/strings.hpp"

namespace oncely::os {
namespace {

constinit std::mutex pointers_mutex;

}  // namespace

Result<void> SharedLibrary::load(std::initializer_list<Symbol> symbols) {
  if (loaded_) return {};
  // No lock of ours is held meanwhile, since a caller that runs in a plug-in's constructor already
  // holds the dynamic loader's lock. Threads that race here all find the same addresses.
  std::vector<void*> addresses;
  {
    const LoadingLibrary loading;
    if (LoadingLibrary::was_interrupted()) {
      return Error(ErrorCode::system,
                   fmt::format("cannot load {}: this process was forked while its parent was "
                               "loading a library; open a generator before the first fork",
                               file_));
    }
    void* const library = dlopen(file_, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return unusable();
    for (const Symbol& symbol : symbols) {
      addresses.push_back(dlsym(library, symbol.name));
      if (addresses.back() == nullptr) return unusable();
    }
  }
  const DelayFork delay;
  const std::lock_guard lock(pointers_mutex);
  if (loaded_) return {};
  auto address = addresses.begin();
  for (const Symbol& symbol : symbols) {
    std::memcpy(symbol.pointer, static_cast<const void*>(&*address++), sizeof(void*));
  }
  loaded_ = true;
  return {};
}

Error SharedLibrary::unusable() const {
  const char* why = dlerror();
  return {ErrorCode::not_built,
          fmt::format("this registry needs the client library {}, which cannot be loaded ({}); "
                      "install the Debian package {}, or your system's package with that file",
                      file_, printable(why != nullptr ? why : "no reason given"), package_)};
}

}  // namespace oncely::os
