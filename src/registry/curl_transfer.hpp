#pragma once

#include <oncely/registry.hpp>

#include <array>
#include <string>

namespace oncely {

/// Holds the paths of PEM files. If `ca` is empty, the system's authorities are trusted.
struct Tls {
  std::string ca;
  std::string certificate{};
  std::string key{};
  bool verify = true;  ///< If it is false, any server's certificate is accepted.
};

/// Owns a libcurl handle and its connections, and runs one transfer at a time under a deadline.
/// Hold an `os::DelayFork` around `run` and `reset`, and around any use of the handle.
class CurlTransfer {
 public:
  struct Outcome {
    std::string failure;  ///< It is empty after a success.
    bool tls_refused = false;
  };

  CurlTransfer();
  CurlTransfer(const CurlTransfer&) = delete;
  CurlTransfer& operator=(const CurlTransfer&) = delete;
  ~CurlTransfer();

  /// Returns the easy handle, on which the caller may set further options before `run`.
  [[nodiscard]] void* handle() const { return easy_; }

  Outcome run(const std::string& url, const Tls& tls, const Deadline& deadline);

  /// Ends the transfer and forgets its options. An idle HTTP connection stays open for the next.
  void reset();

 private:
  int perform(const Deadline& deadline);

  void* multi_ = nullptr;
  void* easy_ = nullptr;
  std::array<char, 256> detail_{};  // libcurl writes its message here.
};

}  // namespace oncely
