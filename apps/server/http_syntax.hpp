#pragma once

// The pieces of HTTP's grammar that Beast leaves to its caller.

#include <algorithm>
#include <string>
#include <string_view>

namespace oncely::server {

/// Compares without regard to the case of `text`. `word` must be in lower case.
inline bool same_word(std::string_view text, std::string_view word) {
  return std::ranges::equal(text, word, [](char given, char wanted) {
    return (given >= 'A' && given <= 'Z' ? given - 'A' + 'a' : given) == wanted;
  });
}

/// Removes the first item from `list`, and returns it without the spaces around it. A separator
/// inside a quoted string does not end an item.
std::string_view take_item(std::string_view& list, char separator);

/// Whether the value of an Expect header has 100-continue in its list.
bool expects_continue(std::string_view value);

/// Cuts an http or https URL down to its path and query, and leaves any other target as it is.
/// Returns false if the URL has no host or has a user, which RFC 9110 (4.2) forbids.
bool to_origin_form(std::string& target);

}  // namespace oncely::server
