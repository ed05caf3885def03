#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>
#include <version>

#ifdef __cpp_lib_format
#include <format>
#endif

namespace oncely {

/// The name of a namespace in a generator's options. It is a std::string. Where a template needs
/// exactly that type, as `std::max` does, write `std::string(name)`.
///
/// It also remembers whether the program gave a name. `from_environment` lets `ONCELY_NAMESPACE`
/// replace the name only if the program gave none, so it must tell a "default" that the program
/// asked for from the one that the options start with.
class NamespaceName : public std::string {
 public:
  using std::string::string;
  NamespaceName() = default;

  template <std::convertible_to<std::string> Text>
    requires(!std::same_as<std::remove_cvref_t<Text>, NamespaceName>)
  NamespaceName(Text&& text) : std::string(std::forward<Text>(text)) {}

  template <typename Text>
    requires(std::is_assignable_v<std::string&, Text> &&
             !std::same_as<std::remove_cvref_t<Text>, NamespaceName>)
  NamespaceName& operator=(Text&& text) {
    std::string::operator=(std::forward<Text>(text));
    given_ = true;
    return *this;
  }

  /// A filesystem path can be made from a std::string but not from a subclass, so this converts.
  template <typename Path>
    requires requires { Path::preferred_separator; }
  operator Path() const {
    return Path(static_cast<const std::string&>(*this));
  }

  /// Returns the name that the options start with, which is "default" and counts as not given.
  [[nodiscard]] static NamespaceName unset() {
    NamespaceName name("default");
    name.given_ = false;
    return name;
  }

  /// Whether the program initialised the name, assigned to it or changed it. Writing "default" over
  /// an unset name by other means, such as `assign` or a `std::string&`, goes unnoticed.
  [[nodiscard]] bool given() const noexcept { return given_ || *this != "default"; }

 private:
  bool given_ = true;
};

}  // namespace oncely

template <>
struct std::hash<oncely::NamespaceName> : std::hash<std::string> {};

#ifdef __cpp_lib_format
template <>
struct std::formatter<oncely::NamespaceName> : std::formatter<std::string_view> {};
#endif
