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

/// Memory that a forked child finds filled with zeros. The kernel does it (MADV_WIPEONFORK), which
/// also covers `_Fork` and a raw `clone`; a `pthread_atfork` handler does it where the kernel
/// won't.
class WipedMemory {
 public:
  /// Throws Error if there is no memory.
  explicit WipedMemory(std::size_t size);
  WipedMemory(const WipedMemory&) = delete;
  WipedMemory& operator=(const WipedMemory&) = delete;
  ~WipedMemory();

  [[nodiscard]] void* data() const noexcept { return data_; }

  /// Has every `fork` run `save` first, to keep what the child needs of this memory. No DelayFork
  /// exists meanwhile. It must not throw or wait.
  void before_fork(std::function<void()> save);

 private:
  friend struct ForkHandlers;

  void* data_;
  std::size_t size_;
  std::function<void()> save_;
  WipedMemory* previous_ = nullptr;
  WipedMemory* next_ = nullptr;
};

/// A T in WipedMemory. All zeros must be a valid T that gives out nothing.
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

/// The process's one WipedOnFork<T>, or null if there is no memory for it. It is never destroyed,
/// and has no static's guard that a fork could leave held.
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

/// While one exists, `fork` in any other thread waits. It wraps calls into libraries whose locks a
/// child would inherit held, with no thread left to release them. Keep it brief.
class DelayFork {
 public:
  DelayFork() noexcept;
  DelayFork(const DelayFork&) = delete;
  DelayFork& operator=(const DelayFork&) = delete;
  ~DelayFork();
};

/// Lifts this thread's DelayFork, if it has one, for a wait in which no lock is held.
class AllowFork {
 public:
  AllowFork() noexcept;
  AllowFork(const AllowFork&) = delete;
  AllowFork& operator=(const AllowFork&) = delete;
  ~AllowFork();

 private:
  int depth_;
};

}  // namespace oncely::os
