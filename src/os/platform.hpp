#pragma once

// Declares the calls that differ between systems. platform_linux.cpp makes them with Linux's own
// calls. platform_posix.cpp takes its place if ONCELY_PORTABLE_OS is 1, as it must be on macOS.
// docs/platforms.md says what differs for a user.

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace oncely::os {

/// Makes one call for the kernel's random bytes, which may give fewer than `size`, as `read` does.
ssize_t read_kernel_entropy(void* into, std::size_t size) noexcept;

/// Whether `device` is known to be the number of the kernel's random device.
bool is_random_device(dev_t device) noexcept;

/// Says that neither of those two sources works, and what to do.
extern const char* const no_entropy_message;

/// Fills `bytes` with zeros, even if the compiler can see that nothing reads them again.
void erase_secret(std::span<std::uint8_t> bytes) noexcept;

/// Asks the kernel to give a forked child zeros in place of these pages. It may do nothing.
void advise_wipe_on_fork(void* pages, std::size_t size) noexcept;

/// Gives this thread a name for debuggers and `top`, where the system can.
void name_this_thread(const char* name) noexcept;

/// Holds what the kernel knows of the synchronisation of its clock.
struct NtpState {
  bool synchronised = false;
  std::chrono::microseconds estimated_error{};
};

/// Returns nothing if the kernel does not tell. The call never adjusts the clock.
std::optional<NtpState> read_ntp_state() noexcept;

/// Every user can write to this folder, and it is emptied when the host starts. Both builds for one
/// system must name the same folder, or their users of `local` would not see each other.
#ifdef __linux__
inline constexpr const char* host_wide_folder = "/dev/shm";
#else
inline constexpr const char* host_wide_folder = "/tmp";
#endif

/// Tells a file from another that had its name before. A part is empty where it is not used.
struct FileIdentity {
  std::string birth;
  /// Only the portable build uses the inode's number, since a new mount can change it. That is safe
  /// but looks like a loss.
  std::string inode;

  friend bool operator==(const FileIdentity&, const FileIdentity&) = default;
};

/// Returns nothing if there is no such file.
std::optional<FileIdentity> identify_file(const std::string& path);

enum class FileSystem : std::uint8_t { unknown, local, network, temporary };

FileSystem file_system_of(const std::string& path) noexcept;

/// Gives the file `from` the name `to`, unless that name is taken. The old name may remain. If it
/// returns false, `errno` has the cause.
bool name_without_replacing(const std::string& from, const std::string& to) noexcept;

/// Returns a TCP socket that does not block and that `exec` closes, or -1.
int open_stream_socket(int family) noexcept;

/// Whether the other end has closed `socket`. It does not wait. The portable version cannot tell
/// while there are bytes left to read, and then returns false.
bool peer_has_left(int socket) noexcept;

/// Stops writes to `socket` from raising SIGPIPE, on a system where another thread could get it.
void confine_sigpipe(int socket) noexcept;

/// Discards this thread's pending SIGPIPE, if it has one. The thread must have that signal blocked.
void discard_sigpipe() noexcept;

}  // namespace oncely::os
