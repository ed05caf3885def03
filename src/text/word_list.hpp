#pragma once

#include <span>
#include <string>
#include <string_view>

#include "text/strings.hpp"

namespace oncely {

/// Writes words as a list in a sentence. With the conjunction "or", that is "a, b or c".
template <typename Strings>
std::string word_list(const Strings& words, std::string_view conjunction) {
  if (words.size() < 2) return join(words, "");
  const std::string start = join(std::span(words).first(words.size() - 1), ", ");
  return start + ' ' + std::string(conjunction) + ' ' + std::string(words.back());
}

}  // namespace oncely
