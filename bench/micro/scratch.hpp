#pragma once

#include <filesystem>
#include <string>

#include "admin/init.hpp"
#include "os/entropy.hpp"

namespace oncely::bench {

/// A SQLite registry in a temporary folder, with an initialised default namespace.
class ScratchRegistry {
 public:
  explicit ScratchRegistry(std::string_view layout = "default") {
    std::filesystem::create_directory(folder_);
    NamespaceSettings request;
    request.layout = Layout::parse(layout).value();
    init_namespace(*open_registry(url(), "default").value(), request, std::chrono::seconds(5))
        .value();
  }
  ScratchRegistry(const ScratchRegistry&) = delete;
  ScratchRegistry& operator=(const ScratchRegistry&) = delete;
  ~ScratchRegistry() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] std::string url() const { return "sqlite:" + (folder_ / "ids.db").string(); }

 private:
  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / ("oncely-" + os::random_token());
};

}  // namespace oncely::bench
