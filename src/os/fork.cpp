#include "os/fork.hpp"

#include <oncely/error.hpp>

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <mutex>
#include <thread>

#include "os/platform.hpp"

namespace oncely::os {
namespace {

constinit std::mutex list_mutex;
constinit WipedMemory* list_head = nullptr;

// The portable build's WipedMemory belongs to this process. The ID is negative during a wipe.
constinit std::atomic<pid_t> owner{0};

constinit std::atomic<int> threads_delaying{0};
constinit std::atomic<int> forks_waiting{0};
constinit thread_local int delay_depth = 0;

constexpr std::chrono::seconds longest_wait_for_loading{5};
constinit std::atomic<int> threads_loading{0};
constinit bool fork_interrupts_loading = false;  // It is set for each fork, under `list_mutex`.
constinit bool loading_was_interrupted = false;

void pause_briefly() noexcept { std::this_thread::sleep_for(std::chrono::microseconds(100)); }

// This thread and a forking thread each raise their own count before they read the other's, so at
// least one of them sees the other and waits. That needs sequential consistency.
void begin_delay(std::atomic<int>& threads) noexcept {
  for (;;) {
    ++threads;
    if (forks_waiting == 0) return;
    --threads;
    pause_briefly();
  }
}

/// Returns false if a thread is still loading a library when the time is up.
bool await_loading() noexcept {
  if (threads_loading == 0) return true;
  const auto deadline = std::chrono::steady_clock::now() + longest_wait_for_loading;
  while (threads_loading > 0) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    pause_briefly();
  }
  return true;
}

}  // namespace

struct ForkHandlers {
  static void prepare() noexcept {
    ++forks_waiting;
    const bool loaded = await_loading();
    while (threads_delaying > 0) pause_briefly();
    list_mutex.lock();
    fork_interrupts_loading = !loaded;
    for (const WipedMemory* memory = list_head; memory != nullptr; memory = memory->next_) {
      if (memory->save_) memory->save_();
    }
  }

  static void in_parent() noexcept {
    list_mutex.unlock();
    --forks_waiting;
  }

  static void wipe() noexcept {
    for (WipedMemory* memory = list_head; memory != nullptr; memory = memory->next_) {
      std::memset(memory->data_, 0, memory->size_);
    }
  }

  static void in_child() noexcept {
    wipe();
    if (ONCELY_PORTABLE_OS) owner = getpid();
    if (fork_interrupts_loading) loading_was_interrupted = true;
    list_mutex.unlock();
    threads_loading = 0;
    threads_delaying = 0;
    forks_waiting = 0;
  }

  static bool install() noexcept {
    // Unlike a static's guard, glibc's pthread_once still works in a child forked while it runs.
    // Other systems do not promise that, but `install_early` has run it as the library was loaded.
    static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
    static constinit bool installed = false;
    pthread_once(&once, [] { installed = pthread_atfork(prepare, in_parent, in_child) == 0; });
    return installed;
  }
};

namespace {
// Fork handlers run in the child in the order of their registration. Ours must run first, because a
// handler of the program may mint an ID.
[[gnu::constructor(101)]] void install_early() noexcept { ForkHandlers::install(); }
}  // namespace

#if ONCELY_PORTABLE_OS
void wipe_if_forked() noexcept {
  const pid_t self = getpid();
  for (pid_t known = owner; known != self; known = owner) {
    if (known == -self) {
      pause_briefly();
    } else if (owner.compare_exchange_strong(known, -self)) {
      // The list's mutex may have been inherited locked. Instead, whoever changes the list calls
      // this function first, and so waits for the wipe.
      ForkHandlers::wipe();
      owner = self;
    }
  }
}
#endif

WipedMemory::WipedMemory(std::size_t size) : data_(MAP_FAILED), size_(size) {
  wipe_if_forked();
  if (ForkHandlers::install()) {
    data_ = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  if (data_ == MAP_FAILED) Error::fixed(ErrorCode::system, "out of memory").raise();
  // Some emulators accept the advice and do nothing, so the fork handler wipes in any case.
  advise_wipe_on_fork(data_, size);
  const std::lock_guard lock(list_mutex);
  next_ = std::exchange(list_head, this);
  if (next_ != nullptr) next_->previous_ = this;
}

WipedMemory::~WipedMemory() {
  wipe_if_forked();
  {
    const std::lock_guard lock(list_mutex);
    (previous_ != nullptr ? previous_->next_ : list_head) = next_;
    if (next_ != nullptr) next_->previous_ = previous_;
  }
  munmap(data_, size_);
}

void WipedMemory::before_fork(std::function<void()> save) {
  const std::lock_guard lock(list_mutex);
  save_ = std::move(save);
}

DelayFork::DelayFork() noexcept {
  ForkHandlers::install();
  if (delay_depth++ == 0) begin_delay(threads_delaying);
}

DelayFork::~DelayFork() {
  if (--delay_depth == 0) --threads_delaying;
}

AllowFork::AllowFork() noexcept : depth_(std::exchange(delay_depth, 0)) {
  if (depth_ > 0) --threads_delaying;
}

AllowFork::~AllowFork() {
  if (depth_ > 0) begin_delay(threads_delaying);
  delay_depth = depth_;
}

LoadingLibrary::LoadingLibrary() noexcept {
  ForkHandlers::install();
  begin_delay(threads_loading);
}

LoadingLibrary::~LoadingLibrary() { --threads_loading; }

bool LoadingLibrary::was_interrupted() noexcept { return loading_was_interrupted; }

}  // namespace oncely::os
