#pragma once

#include <istream>
#include <string>

namespace oncely {

/// `operator>>` for any ID type: reads one word, and sets failbit if it does not parse.
template <typename T>
std::istream& read_word(std::istream& in, T& value) {
  constexpr std::streamsize longer_than_any_id = 128;
  std::string word;
  in.width(longer_than_any_id);
  if (!(in >> word)) return in;
  if (const auto parsed = T::parse(word)) {
    value = *parsed;
  } else {
    in.setstate(std::ios::failbit);
  }
  return in;
}

}  // namespace oncely
