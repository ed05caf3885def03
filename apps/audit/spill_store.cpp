#include "audit/spill_store.hpp"

#include <oncely/error.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "os/host.hpp"
#include "text/strings.hpp"

namespace oncely {

SpillStore::SpillStore(std::uint64_t memory, std::string folder)
    : memory_(memory / page_size * page_size), folder_(std::move(folder)) {}

SpillStore::~SpillStore() {
  if (file_ >= 0) close(file_);
}

void SpillStore::append(std::span<const std::uint8_t> bytes) {
  while (!bytes.empty() && size_ < memory_) {
    if (size_ % page_size == 0) pages_.emplace_back().reserve(page_size);
    const auto part = bytes.first(std::min(bytes.size(), page_size - pages_.back().size()));
    pages_.back().insert(pages_.back().end(), part.begin(), part.end());
    size_ += part.size();
    bytes = bytes.subspan(part.size());
  }
  if (!bytes.empty()) spill(bytes);
}

void SpillStore::spill(std::span<const std::uint8_t> bytes) {
  if (file_ < 0) {
    std::string path = folder_ + "/oncely-spill-XXXXXX";
    file_ = mkostemp(path.data(), O_CLOEXEC);
    if (file_ < 0 || unlink(path.c_str()) != 0) fail("create", errno);
  }
  while (!bytes.empty()) {
    const ssize_t count = write(file_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail("write to", count < 0 ? errno : ENOSPC);
    size_ += static_cast<std::size_t>(count);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void SpillStore::read(std::uint64_t offset, std::span<std::uint8_t> into) const {
  while (!into.empty()) {
    std::size_t count = 0;
    if (offset < memory_) {
      const auto rest = std::span(pages_[offset / page_size]).subspan(offset % page_size);
      count = std::min(into.size(), rest.size());
      std::copy_n(rest.begin(), count, into.begin());
    } else {
      const ssize_t got =
          pread(file_, into.data(), into.size(), static_cast<off_t>(offset - memory_));
      if (got < 0 && errno == EINTR) continue;
      if (got <= 0) fail("read", got < 0 ? errno : EIO);
      count = static_cast<std::size_t>(got);
    }
    offset += count;
    into = into.subspan(count);
  }
}

void SpillStore::fail(const char* action, int failure) const {
  Error(ErrorCode::system,
        fmt::format("cannot {} a temporary file in {}: {}\n  the work is incomplete; give "
                    "--temp-dir a folder with room, or raise --memory",
                    action, in_quotes(folder_), os::system_message(failure)))
      .raise();
}

}  // namespace oncely
