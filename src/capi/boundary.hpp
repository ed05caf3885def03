#pragma once

// Helpers that check the arguments of a C function and turn its errors into a status.

#include <oncely/oncely.h>
#include <oncely/layout.hpp>
#include <oncely/result.hpp>

#include <cstdint>
#include <initializer_list>
#include <span>
#include <type_traits>

struct oncely_layout {
  oncely::Layout layout;
};

namespace oncely::capi {

/// Both functions keep the error for `oncely_last_error`. Call the second one inside a `catch`.
oncely_status fail(const Error& error) noexcept;
oncely_status fail_with_exception() noexcept;

[[noreturn]] void refuse_null(const char* name);

/// Runs `work`, which throws or returns a status, and lets no exception reach C.
template <typename Work>
oncely_status guarded(Work work) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      return ONCELY_OK;
    } else {
      return work();
    }
  } catch (...) {
    return fail_with_exception();
  }
}

template <typename T>
T* given(T* pointer, const char* name) {
  if (pointer == nullptr) [[unlikely]]
    refuse_null(name);
  return pointer;
}

/// Makes a handle from what `make` returns. `*handle` is null if anything fails.
template <typename Handle, typename Make>
oncely_status create(Handle** handle, Make make) noexcept {
  return guarded([&] {
    *given(handle, "the place for the new handle") = nullptr;
    *handle = new Handle{make()};  // NOLINT(bugprone-unhandled-exception-at-new): `guarded` does
  });
}

/// Views a C array as an array of the C++ type that wraps its elements.
template <typename Value, typename Plain>
std::span<Value> values(Plain* array, std::size_t count) {
  static_assert(sizeof(Value) == sizeof(Plain) && alignof(Value) == alignof(Plain) &&
                std::is_standard_layout_v<Value>);
  return {reinterpret_cast<Value*>(given(array, "the array to fill")), count};
}

/// Copies `text` and a NUL into a C buffer. Throws if its `size` is below `needed`.
void write_text(std::string_view text, char* buffer, std::size_t size, std::size_t needed);

struct Figure {
  template <typename Number>
  Figure(std::string_view its_name, Number number)
      : name(its_name), value(static_cast<std::int64_t>(number)) {}

  std::string_view name;
  std::int64_t value;
};

/// Returns the value of the figure with this name. Throws if there is none.
std::int64_t pick(const char* name, std::initializer_list<Figure> figures);

inline WallTime wall_time(std::int64_t unix_ms) noexcept {
  return WallTime(std::chrono::milliseconds(unix_ms));
}

}  // namespace oncely::capi
