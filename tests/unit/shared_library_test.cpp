#include "os/shared_library.hpp"

#include <atomic>
#include <future>
#include <thread>

#include "os/fork.hpp"
#include "unit/support.hpp"

namespace oncely::os {
namespace {

constexpr const char* maths = "libm.so.6";

/// Returns what the library's `cbrt` makes of 27, or the message of the failure to load it.
std::string cube_root() {
  SharedLibrary library(maths, "libc6");
  double (*root)(double) = nullptr;
  const auto loaded = library.load({{"cbrt", static_cast<void*>(&root)}});
  if (!loaded) return std::string(loaded.error().message());
  return root != nullptr ? std::to_string(root(27)) : "the pointer was not set";
}

TEST(SharedLibrary, AMissingFileIsNamedWithItsPackage) {
  SharedLibrary library("libnowhere.so.7", "libnowhere7");
  EXPECT_TRUE(fails(library.load({}), ErrorCode::not_built, "libnowhere.so.7"));
  EXPECT_TRUE(fails(library.load({}), ErrorCode::not_built, "the Debian package libnowhere7"));
}

TEST(SharedLibrary, AMissingSymbolSetsNoPointerAndALaterCallTriesAgain) {
  SharedLibrary library(maths, "libc6");
  double (*root)(double) = nullptr;
  void* absent = nullptr;
  const SharedLibrary::Symbol present{"cbrt", static_cast<void*>(&root)};
  EXPECT_TRUE(fails(library.load({present, {"no_such_function", static_cast<void*>(&absent)}}),
                    ErrorCode::not_built, "no_such_function"));
  EXPECT_EQ(root, nullptr);
  ASSERT_TRUE(library.load({present}));
  EXPECT_DOUBLE_EQ(root(27), 3);
}

TEST(SharedLibrary, ThreadsThatLoadAtOnceCanAllUseIt) {
  SharedLibrary library(maths, "libc6");
  double (*root)(double) = nullptr;
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      ASSERT_TRUE(library.load({{"cbrt", static_cast<void*>(&root)}}));
      EXPECT_DOUBLE_EQ(root(27), 3);
    });
  }
}

TEST(Fork, WaitsForALibraryThatIsBeingLoaded) {
  std::promise<void> begun;
  std::promise<void> forked;
  std::atomic<bool> loaded{false};
  const std::jthread loader([&] {
    {
      const LoadingLibrary loading;
      begun.set_value();
      std::this_thread::sleep_for(200ms);
      loaded = true;
    }
    forked.get_future().wait_for(60s);  // In the child, TSan would call a finished thread a leak.
  });
  begun.get_future().wait();
  EXPECT_EQ(in_child([&] { return loaded ? cube_root() : "too early"; }), "3.000000");
  forked.set_value();
}

TEST(Fork, GivesUpOnALoadThatWaitsForItAndTheChildThenLoadsNothing) {
  std::promise<void> begun;
  std::promise<void> forked;
  {
    const std::jthread loader([&] {
      const LoadingLibrary loading;
      begun.set_value();
      EXPECT_EQ(forked.get_future().wait_for(60s), std::future_status::ready);
    });
    begun.get_future().wait();
    const std::string refusal = in_child([] { return in_child(cube_root); });
    EXPECT_NE(refusal.find("forked while its parent was loading"), std::string::npos) << refusal;
    forked.set_value();
  }
  EXPECT_EQ(cube_root(), "3.000000");
  EXPECT_EQ(in_child(cube_root), "3.000000");
}

}  // namespace
}  // namespace oncely::os
