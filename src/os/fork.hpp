#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace oncely::os {

/// Memory that a forked child finds filled with zeros. The kernel wipes it (MADV_WIPEONFORK), even
/// after `_Fork` or a raw `clone`. A `pthread_atfork` handler wipes it where the kernel does not.
class WipedMemory {
 public:
  /// Throws Error if there is no memory.
  explicit WipedMemory(std::size_t size);
  WipedMemory(const WipedMemory&) = delete;
  WipedMemory& operator=(const WipedMemory&) = delete;
  ~WipedMemory();

  [[nodiscard]] void* data() const noexcept { return data_; }

  /// Makes every `fork` call `save` first, to copy out what the child needs of this memory. No
  /// thread holds a DelayFork while `save` runs. `save` must not throw or wait.
  void before_fork(std::function<void()> save);

 private:
  friend struct ForkHandlers;

  void* data_;
  std::size_t size_;
  std::function<void()> save_;
  WipedMemory* previous_ = nullptr;
  WipedMemory* next_ = nullptr;
};

/// Call this before WipedMemory is read. In the portable build the kernel wipes
/// nothing, and the fork handler may have been skipped, or may run after a handler of the program.
/// So there this compares the process's ID, and wipes every WipedMemory at a child's first call.
#if ONCELY_PORTABLE_OS
void wipe_if_forked() noexcept;
#else
[[gnu::always_inline]] inline void wipe_if_forked() noexcept {}
#endif

/// Holds a T in WipedMemory. A T whose bytes are all zero must be valid, and must give out nothing.
template <typename T>
class WipedOnFork {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  WipedOnFork() : memory_(sizeof(T)) { new (memory_.data()) T(); }

  T& operator*() const noexcept { return *static_cast<T*>(memory_.data()); }
  T* operator->() const noexcept { return static_cast<T*>(memory_.data()); }

  void before_fork(std::function<void()> save) { memory_.before_fork(std::move(save)); }

 private:
  WipedMemory memory_;
};

/// Returns the process's single WipedOnFork<T>, or null if memory runs out. The object is never
/// destroyed. It is no function-local static, because a fork could copy the guard while locked.
template <typename T>
T* process_wide() noexcept {
  static constinit std::atomic<WipedOnFork<T>*> instance{nullptr};
  WipedOnFork<T>* known = instance.load(std::memory_order_acquire);
  if (known != nullptr) return &**known;
  try {
    auto made = std::make_unique<WipedOnFork<T>>();
    return instance.compare_exchange_strong(known, made.get()) ? &**made.release() : &**known;
  } catch (const std::exception&) {
    return nullptr;
  }
}

/// While a DelayFork exists, `fork` in any other thread waits. Hold one briefly around a call into
/// a library that takes locks. Otherwise a child could inherit a lock that nobody will release.
class DelayFork {
 public:
  DelayFork() noexcept;
  DelayFork(const DelayFork&) = delete;
  DelayFork& operator=(const DelayFork&) = delete;
  ~DelayFork();
};

/// Suspends this thread's DelayFork, if it has one. Use it around a wait that holds no lock.
class AllowFork {
 public:
  AllowFork() noexcept;
  AllowFork(const AllowFork&) = delete;
  AllowFork& operator=(const AllowFork&) = delete;
  ~AllowFork();

 private:
  int depth_;
};

/// Hold one around `dlopen`. It makes `fork` wait as a DelayFork does, but for at most 5 s. The
/// wait needs that bound because a library may register a fork handler as it loads, which glibc
/// before 2.36 blocks until the waiting fork has ended.
class LoadingLibrary {
 public:
  LoadingLibrary() noexcept;
  LoadingLibrary(const LoadingLibrary&) = delete;
  LoadingLibrary& operator=(const LoadingLibrary&) = delete;
  ~LoadingLibrary();

  /// Whether this process comes from a fork that gave up that wait. It may then hold half of a
  /// library, and must load no other.
  static bool was_interrupted() noexcept;

 private:
  AllowFork allow_;
};

}  // namespace oncely::os
