#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace oncely::server {

/// What a request's Accept headers say about the two types in which IDs are sent (RFC 9110,
/// 12.5.1). The higher q-value wins, and then the type that is named more exactly. A request that
/// accepts neither type gets the route's usual one.
class AcceptHeader {
 public:
  /// Takes in the value of one header. Several headers count as one list.
  void add(std::string_view value);

  [[nodiscard]] bool empty() const { return items_ == 0; }

  /// Whether plain text wins. JSON wins a tie whatever the order, as axios expects.
  [[nodiscard]] bool prefers_text() const { return prefers_text_; }

  /// Whether JSON wins, or ties and is listed first.
  [[nodiscard]] bool puts_json_first() const;

 private:
  enum class Fit : std::uint8_t { none, any_type, any_subtype, exact, exact_with_charset };

  /// An item of the list that covers a type.
  struct Match {
    Fit fit = Fit::none;
    int thousandths = 0;  ///< The q-value.
    std::size_t position = 0;
  };

  /// The items that decide about one type.
  struct Matches {
    Match closest;
    /// The best item that names a relative, such as application/hal+json or
    /// text/plain;format=fixed. It can speak for the type, but never against it.
    Match relative;

    void add(const Match& match, bool is_relative);
    [[nodiscard]] Match deciding() const;
  };

  void add_item(std::string_view item);
  static int rank(const Match& match);

  Matches json_;
  Matches text_;
  std::size_t items_ = 0;
  bool prefers_text_ = false;
};

/// A client sends the same Accept with every request, so its connection parses that only once.
class AcceptCache {
 public:
  /// Does the same as `header.add(value)`.
  void add(AcceptHeader& header, std::string_view value);

 private:
  std::string value_;
  AcceptHeader parsed_;
};

}  // namespace oncely::server
