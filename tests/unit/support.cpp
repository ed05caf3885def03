#include "unit/support.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "os/entropy.hpp"

namespace {
thread_local std::size_t allocation_count = 0;
}  // namespace

// The sanitizers own `operator new`, and offer a hook instead.
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif
#if defined(SANITIZED) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
extern "C" void __sanitizer_malloc_hook(const volatile void* /*memory*/, std::size_t /*size*/) {
  ++allocation_count;
}
#else
void* operator new(std::size_t size) {
  ++allocation_count;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
#endif

namespace oncely {

std::size_t allocations() { return allocation_count; }

TestRegistry::TestRegistry(const NamespaceSettings& request) {
  // In memory where there is such a folder: some tests commit tens of thousands of times.
  const bool in_memory = access("/dev/shm", W_OK) == 0;
  folder_ = in_memory ? "/dev/shm" : std::filesystem::temp_directory_path();
  folder_ /= "oncely-" + os::random_token();
  std::filesystem::create_directory(folder_);
  init_namespace(*connect(), request, 5s).value();
}

TestRegistry::~TestRegistry() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::unique_ptr<Registry> TestRegistry::connect(std::string_view name) const {
  return open_registry(url(), name).value();
}

NamespaceSettings with_layout(std::string_view spec) {
  NamespaceSettings request;
  request.layout = Layout::parse(spec).value();
  return request;
}

std::string in_child(const std::function<std::string()>& work) {
  std::array<int, 2> ends{};
  EXPECT_EQ(pipe(ends.data()), 0);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    std::string result;
    try {
      result = work();
    } catch (const std::exception& failure) {
      ADD_FAILURE() << failure.what();
    }
    const bool sent = write(ends[1], result.data(), result.size()) == std::ssize(result);
    _exit(sent && !testing::Test::HasFailure() ? 0 : 1);
  }
  close(ends[1]);
  std::string result;
  std::array<char, 4096> piece{};
  for (ssize_t count = 0; (count = read(ends[0], piece.data(), piece.size())) > 0;) {
    result.append(piece.data(), static_cast<std::size_t>(count));
  }
  close(ends[0]);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0) << "the child failed";
  return result;
}

}  // namespace oncely
