#pragma once

// To add a fuzzer, add NAME_fuzz.cpp with one Target called NAME.

#include <string_view>
#include <vector>

namespace oncely::fuzz {

class Target {
 public:
  using Check = void (*)(std::string_view input);

  /// `seeds` are the inputs that the search starts from. Add every input that has ever failed.
  Target(std::string_view name, Check check, std::vector<std::string_view> seeds);
};

/// Unless the promise holds, this ends the run, which makes libFuzzer save the input.
void require(bool holds, const char* promise);

}  // namespace oncely::fuzz
