// Both builds must pass these: the one with Linux's calls, and the portable one.

#include "os/platform.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>

#include "os/entropy.hpp"
#include "unit/support.hpp"

namespace oncely {
namespace {

TEST(Platform, ADiscardedSigpipeIsNeverDelivered) {
  in_child([] {
    EXPECT_NE(std::signal(SIGPIPE, SIG_DFL), SIG_ERR);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    os::discard_sigpipe();  // With none pending, it must not wait.
    std::array<int, 2> ends{};
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    close(ends[1]);
    EXPECT_EQ(write(ends[0], "x", 1), -1);
    os::discard_sigpipe();
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    return "";
  });
}

TEST(Platform, ANewSocketDoesNotBlockAndIsClosedByExec) {
  const int socket = os::open_stream_socket(AF_INET);
  ASSERT_GE(socket, 0);
  EXPECT_NE(fcntl(socket, F_GETFL) & O_NONBLOCK, 0);
  EXPECT_NE(fcntl(socket, F_GETFD) & FD_CLOEXEC, 0);
  close(socket);
}

TEST(Platform, APeerHasLeftOnlyOnceItHasClosed) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  EXPECT_FALSE(os::peer_has_left(ends[0]));
  char byte = 'x';
  EXPECT_EQ(write(ends[1], &byte, 1), 1);
  EXPECT_FALSE(os::peer_has_left(ends[0]));
  close(ends[1]);
  EXPECT_EQ(read(ends[0], &byte, 1), 1);
  EXPECT_TRUE(os::peer_has_left(ends[0]));
  close(ends[0]);
}

TEST(Platform, ALargeRequestForEntropyIsFilledToItsEnd) {
  std::array<std::uint8_t, 5000> bytes{};
  ASSERT_TRUE(os::try_fill_with_entropy(bytes));
  EXPECT_LT(std::ranges::count(bytes, 0), 80);  // About 20 are zero by chance.
  os::erase_secret(bytes);
  EXPECT_EQ(std::ranges::count(bytes, 0), 5000);
}

TEST(Platform, ANameThatIsTakenIsNotReplaced) {
  const TestRegistry registry;
  const std::string taken = registry.url().substr(std::string_view("sqlite:").size());
  const std::string draft = taken + ".draft";
  std::ofstream(draft) << "x";
  EXPECT_FALSE(os::name_without_replacing(draft, taken));
  EXPECT_EQ(errno, EEXIST);
  EXPECT_GT(std::filesystem::file_size(taken), 1U);
  EXPECT_FALSE(os::identify_file(taken + ".free"));
  EXPECT_TRUE(os::name_without_replacing(draft, taken + ".free"));
  EXPECT_TRUE(os::identify_file(taken + ".free"));
}

}  // namespace
}  // namespace oncely
