#include "os/random_pool.hpp"

#include <oncely/reseed.hpp>

#include <memory>
#include <span>
#include <utility>

#include "os/aes.hpp"
#include "os/entropy.hpp"
#include "os/fork.hpp"
#include "os/platform.hpp"

namespace oncely {

void reseed() noexcept { ++os::random_era; }

namespace os {
namespace {

struct Lineage {
  std::atomic<bool> counted;  // whether `random_era` has risen in this process
};

void notice_fork() noexcept {
  Lineage* lineage = process_wide<Lineage>();
  if (lineage != nullptr && lineage->counted) return;
  ++random_era;  // before `counted` is set, or another thread could still use the parent's era
  if (lineage != nullptr) lineage->counted = true;
}

constinit thread_local bool thread_exiting = false;

/// The pool is on the heap because an owner that is created late in a thread's exit is never
/// destroyed. A pool in the thread's own storage would then dangle in the list of WipedMemory.
struct PoolOwner {
  std::unique_ptr<WipedOnFork<RandomPool>> pool;

  ~PoolOwner() {
    random_pool = nullptr;
    thread_exiting = true;
  }
};

RandomPool* own_pool() noexcept {
  if (random_pool != nullptr || thread_exiting) return random_pool;
  try {
    thread_local PoolOwner owner;
    owner.pool = std::make_unique<WipedOnFork<RandomPool>>();
    random_pool = &**owner.pool;
    return random_pool;
  } catch (const std::exception&) {
    return nullptr;
  }
}

std::span<std::uint8_t> bytes_of(std::span<std::uint64_t> words) noexcept {
  return {reinterpret_cast<std::uint8_t*>(words.data()), words.size_bytes()};
}

bool refill(RandomPool& pool, WallTime now) noexcept {
  pool.left = 0;
  pool.era = random_era;  // read before the key is drawn, so a reseed meanwhile discards the pool
  if (std::exchange(pool.filled, now) != now) {
    if (!try_fill_with_entropy(bytes_of({pool.words.data(), first_filling}))) return false;
    pool.left = first_filling;
    return true;
  }
  AesKey key{};
  if (!try_fill_with_entropy(key)) return false;
  const auto bytes = bytes_of(pool.words);
  const bool filled = apply_aes(Aes::add_keystream, key, bytes) || try_fill_with_entropy(bytes);
  erase_secret(key);
  if (filled) pool.left = pool.words.size();
  return filled;
}

}  // namespace

bool draw_slowly(std::uint64_t* words, std::size_t count, WallTime now) noexcept {
  notice_fork();
  RandomPool* pool = own_pool();
  if (pool == nullptr) return try_fill_with_entropy(bytes_of({words, count}));
  if (!refill(*pool, now)) return false;
  take(*pool, words, count);
  return true;
}

}  // namespace os
}  // namespace oncely
