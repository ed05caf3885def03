#pragma once

// Formatters for every ID type and for Layout, for fmt and for std::format:
//
//     fmt::format("{:>20} in {}", id, layout)
//
// A value is formatted as a string is, so width, fill and alignment apply to its text. A layout's
// text is its `name()`. Each library's formatters are defined only if that library is available.

#include <oncely/ids.hpp>
#include <oncely/ticket.hpp>

#include <array>
#include <concepts>
#include <string_view>
#include <version>

#if __has_include(<fmt/format.h>)
#include <fmt/format.h>
#endif
#ifdef __cpp_lib_format
#include <format>
#endif

namespace oncely {

// Argument-dependent lookup finds this for Oncely's types alone. It is never called.
void detail_declared_here(const auto&);

namespace detail {

void detail_declared_here();  // hides the function above from ordinary lookup

template <typename T>
concept Formattable = std::same_as<T, Layout> || requires(const T& id, char* out) {
  T::max_chars;
  { id.to_chars(out) } -> std::same_as<char*>;
  detail_declared_here(id);
};

template <typename TextFormatter>
struct Formatter : TextFormatter {
  template <typename T, typename Context>
  auto format(const T& value, Context& context) const {
    if constexpr (std::same_as<T, Layout>) {
      return TextFormatter::format(std::string_view(value.name()), context);
    } else {
      std::array<char, T::max_chars> text{};
      const char* end = value.to_chars(text.data());
      return TextFormatter::format(
          std::string_view(text.data(), static_cast<std::size_t>(end - text.data())), context);
    }
  }
};

}  // namespace detail
}  // namespace oncely

#ifdef FMT_VERSION
template <oncely::detail::Formattable T>
struct fmt::formatter<T, char> : oncely::detail::Formatter<fmt::formatter<fmt::string_view>> {};
#endif

#ifdef __cpp_lib_format
template <oncely::detail::Formattable T>
struct std::formatter<T, char> : oncely::detail::Formatter<std::formatter<std::string_view>> {};
#endif
