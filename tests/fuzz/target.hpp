#pragma once

// To add a fuzzer, add NAME_fuzz.cpp with one Target called NAME.

#include <string_view>
#include <vector>

namespace oncely::fuzz {

class Target {
 public:
  using Check = void (*)(std::string_view input);

  /// `seeds` are the inputs that the search starts from, and so also the ones that once failed.
  Target(std::string_view name, Check check, std::vector<std::string_view> seeds);
};

/// Ends the run, and so has libFuzzer save the input, unless the promise holds.
void require(bool holds, const char* promise);

}  // namespace oncely::fuzz
