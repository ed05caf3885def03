#pragma once

#include <oncely/result.hpp>

#include <utility>

/// Gives the value of a Result, or returns its error from the function that uses it:
///
///     const Namespace space = TRY(namespace_in(snapshot, location));
///
/// This is a statement expression, which g++ and clang both have. One TRY cannot contain another.
#define TRY(...)                      \
  __extension__({                     \
    auto tried = (__VA_ARGS__);       \
    if (!tried) return tried.error(); \
    std::move(tried).value();         \
  })
