// libFuzzer's entry points. FUZZ_TARGET names the target; its seeds are written to FUZZ_CORPUS.

#include "target.hpp"

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>

namespace oncely::fuzz {
namespace {

Target::Check chosen = nullptr;

}  // namespace

Target::Target(std::string_view name, Check check, std::vector<std::string_view> seeds) {
  const char* wanted = std::getenv("FUZZ_TARGET");
  if (wanted == nullptr || name != wanted) return;
  chosen = check;
  const char* corpus = std::getenv("FUZZ_CORPUS");
  for (std::size_t i = 0; corpus != nullptr && i < seeds.size(); ++i) {
    std::ofstream(corpus + ("/seed-" + std::to_string(i))) << seeds[i];
  }
}

void require(bool holds, const char* promise) {
  if (holds) return;
  std::cerr << "broken promise: " << promise << '\n';
  std::abort();
}

}  // namespace oncely::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace oncely::fuzz;
  require(chosen != nullptr, "FUZZ_TARGET names a target");
  chosen({reinterpret_cast<const char*>(data), size});
  return 0;
}
