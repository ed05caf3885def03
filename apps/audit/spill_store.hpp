#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace oncely {

/// Stores bytes that are appended and later read back. What does not fit in memory goes to a
/// temporary file. The file has no name, so nothing is left behind however the process ends.
class SpillStore {
 public:
  SpillStore(std::uint64_t memory, std::string folder);
  SpillStore(const SpillStore&) = delete;
  SpillStore& operator=(const SpillStore&) = delete;
  ~SpillStore();

  void append(std::span<const std::uint8_t> bytes);
  void read(std::uint64_t offset, std::span<std::uint8_t> into) const;

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] std::uint64_t spilled() const { return size_ > memory_ ? size_ - memory_ : 0; }

 private:
  static constexpr std::size_t page_size = std::size_t{1} << 16U;

  void spill(std::span<const std::uint8_t> bytes);
  [[noreturn]] void fail(const char* action, int failure) const;

  std::uint64_t memory_;  ///< The limit, rounded down to whole pages.
  std::string folder_;
  std::vector<std::vector<std::uint8_t>> pages_;
  std::uint64_t size_ = 0;
  int file_ = -1;
};

}  // namespace oncely
