#pragma once

#include <oncely/result.hpp>

#include <atomic>
#include <initializer_list>

namespace oncely::os {

/// A shared library that is loaded when it is first needed, and is never unloaded. Make it a
/// `constinit` variable.
class SharedLibrary {
 public:
  struct Symbol {
    const char* name;
    void* pointer;  ///< The address of the pointer that is to point to the symbol.
  };

  /// `package` is the name of the Debian package that holds the file.
  constexpr SharedLibrary(const char* file, const char* package) : file_(file), package_(package) {}

  /// Loads the library and sets the pointers, unless an earlier call has. A failure sets none of
  /// them, and the next call tries again.
  Result<void> load(std::initializer_list<Symbol> symbols);

 private:
  [[nodiscard]] Error unusable() const;

  const char* file_;
  const char* package_;
  std::atomic<bool> loaded_{false};
};

}  // namespace oncely::os
