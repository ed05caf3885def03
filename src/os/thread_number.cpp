#include "os/thread_number.hpp"

#include <array>
#include <atomic>

namespace oncely::os {
namespace {

constinit std::array<std::atomic<bool>, thread_numbers> in_use{};
constinit std::atomic<std::size_t> numbers_shared{0};

/// Gives a thread's number back when the thread ends. The thread may go on using the number.
struct Owner {
  std::atomic<bool>* flag = nullptr;
  ~Owner() {
    if (flag != nullptr) *flag = false;
  }
};

}  // namespace

std::size_t thread_number() noexcept {
  static constinit thread_local std::size_t known = thread_numbers;
  if (known != thread_numbers) return known;
  for (std::size_t index = 0; index < in_use.size(); ++index) {
    if (in_use[index].exchange(true)) continue;
    static thread_local Owner owner;
    owner.flag = &in_use[index];
    return known = index;
  }
  return known = numbers_shared++ % thread_numbers;
}

}  // namespace oncely::os
