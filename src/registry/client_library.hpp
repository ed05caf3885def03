#pragma once

// A registry's client library is loaded when its URL is first opened, so that a program pays only
// for the registry that it uses.
//
// Each client has a header that lists the symbols that Oncely uses. For each symbol, these macros
// declare a pointer with the same name in the namespace `oncely`. The pointer hides the library's
// own declaration, so a back end calls the library as usual. A symbol that is missing from the list
// gives a link error. A back end's `open` must call LOAD before anything uses a pointer.

#include <oncely/result.hpp>

#include "os/shared_library.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names that are being declared.
#define ONCELY_LOADED_POINTER(name) inline constinit decltype(&::name) name = nullptr;
#define ONCELY_LINKED_POINTER(name) inline constexpr auto name = &::name;
#define ONCELY_SYMBOL(name) {#name, static_cast<void*>(&name)},

/// Declares the pointers of SYMBOLS, and the function LOAD that sets them. backends.cmake gives
/// the last arguments, which are the library's file and its Debian package.
#define ONCELY_LOADED_CLIENT(SYMBOLS, LOAD, ...)             \
  SYMBOLS(ONCELY_LOADED_POINTER)                             \
  inline Result<void> LOAD() {                               \
    static constinit os::SharedLibrary library(__VA_ARGS__); \
    return library.load({SYMBOLS(ONCELY_SYMBOL)});           \
  }

/// Declares the same names for a client that the build links.
#define ONCELY_LINKED_CLIENT(SYMBOLS, LOAD) \
  SYMBOLS(ONCELY_LINKED_POINTER)            \
  inline Result<void> LOAD() { return {}; }
// NOLINTEND(bugprone-macro-parentheses)
