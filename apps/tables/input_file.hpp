#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace oncely {

/// A file, a FIFO, or standard input for the path "-". It is read once, from start to end.
class InputFile {
 public:
  /// Throws the error that opening `path` would, without waiting for a FIFO's writer.
  static void check(const std::string& path);

  explicit InputFile(const std::string& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// Waits for at least one byte, and returns 0 at the end.
  std::size_t read(std::span<char> into);

  /// The path, or "stdin".
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_terminal() const;
  /// How often `read` has been called.
  [[nodiscard]] std::uint64_t reads() const { return reads_; }

 private:
  std::string name_;
  int descriptor_;
  std::uint64_t reads_ = 0;
};

}  // namespace oncely
