#include "tables/input_file.hpp"

#include <oncely/error.hpp>

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "os/host.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

[[noreturn]] void cannot_read(const std::string& name, int failure) {
  const bool id_meant = failure == ENOENT && parse_number(name, 0, UINT64_MAX);
  Error(ErrorCode::system, "cannot read " + in_quotes(name) + ": " + os::system_message(failure) +
                               (id_meant ? "; give IDs in a file or on standard input" : ""))
      .raise();
}

}  // namespace

void InputFile::check(const std::string& path) {
  if (path != "-" && access(path.c_str(), R_OK) != 0) cannot_read(path, errno);
}

InputFile::InputFile(const std::string& path)
    : name_(path == "-" ? "stdin" : path),
      descriptor_(path == "-" ? STDIN_FILENO : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) cannot_read(name_, errno);
}

InputFile::~InputFile() {
  if (descriptor_ != STDIN_FILENO) close(descriptor_);
}

std::size_t InputFile::read(std::span<char> into) {
  ++reads_;
  for (;;) {
    const ssize_t count = ::read(descriptor_, into.data(), into.size());
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EINTR && errno != EAGAIN) cannot_read(name_, errno);
    pollfd readable{descriptor_, POLLIN, 0};
    poll(&readable, 1, 1000);
  }
}

bool InputFile::is_terminal() const { return isatty(descriptor_) == 1; }

}  // namespace oncely
