// A registry of one's own, which keeps each record in a file: folder:///var/lib/ids.

#include <oncely/admin.hpp>
#include <oncely/registry.hpp>
#include <oncely/snowflake.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <thread>

namespace {

namespace fs = std::filesystem;
using oncely::Deadline;
using oncely::Result;

/// An open file or folder.
struct Descriptor {
  explicit Descriptor(const fs::path& path) : number(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {}
  ~Descriptor() {
    if (number >= 0) close(number);
  }
  [[nodiscard]] bool sync() const { return number >= 0 && fsync(number) == 0; }
  int number;
};

std::optional<std::string> content_of(const fs::path& path) {
  if (!fs::exists(path)) return std::nullopt;
  std::ifstream file;
  file.exceptions(std::ios::failbit);  // Oncely takes an exception for a failed call.
  file.open(path);
  return std::string(std::istreambuf_iterator<char>(file), {});
}

oncely::StoreState state() {
  return {std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now())};
}

class FolderRegistry final : public oncely::Registry {
 public:
  FolderRegistry(const fs::path& root, const oncely::NamespaceLocation& location)
      : Registry(location), folder_(root / location.name) {}

  Result<void> prepare(const Deadline& /*deadline*/) override {
    fs::create_directories(folder_);
    return {};
  }

  Result<oncely::Snapshot> read(const oncely::Read& request, const Deadline& /*unused*/) override {
    std::vector<std::string> keys = request.keys;
    if (keys.empty() && fs::exists(folder_)) {
      for (const auto& file : fs::directory_iterator(folder_))
        keys.push_back(file.path().filename());
      std::erase(keys, ".draft");
    }
    oncely::Snapshot snapshot{{}, state()};
    for (const std::string& key : keys) {
      if (const auto value = content_of(folder_ / key)) snapshot.rows[key] = *value;
    }
    return snapshot;
  }

  Result<oncely::Written> cas(const oncely::Write& request, const Deadline& deadline) override {
    const oncely::Error doubt(oncely::ErrorCode::registry_unavailable,
                              "cannot write in " + folder_.string());
    if (!fs::exists(folder_)) return oncely::Written{false, state()};
    const Descriptor folder(folder_);
    if (folder.number < 0) return doubt;
    while (flock(folder.number, LOCK_EX | LOCK_NB) != 0) {
      if (deadline.passed()) return doubt;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    if (content_of(folder_ / request.key) != request.expected) return oncely::Written{};
    // The record is replaced in one step, and is on the disk before the write counts as applied.
    const fs::path draft = folder_ / ".draft";
    const bool durable =
        (std::ofstream(draft) << request.desired << std::flush) && Descriptor(draft).sync() &&
        rename(draft.c_str(), (folder_ / request.key).c_str()) == 0 && folder.sync();
    if (!durable) return doubt;
    return oncely::Written{true, state()};
  }

 private:
  fs::path folder_;
};

Result<std::unique_ptr<oncely::Registry>> open_folder(std::string_view url,
                                                      const oncely::NamespaceLocation& location) {
  return {std::make_unique<FolderRegistry>(url.substr(url.find("://") + 3), location)};
}

}  // namespace

int main() {
  const std::string url = "folder://" + fs::absolute("ids").string();
  oncely::add_registry_scheme("folder", open_folder).value();

  const std::vector<std::string> broken = oncely::check_registry(url + "-scratch");
  for (const std::string& promise : broken) std::cerr << promise << '\n';

  oncely::Admin(url).create_namespace();
  std::cout << oncely::Snowflake::open(url).next() << '\n';
  return broken.empty() ? 0 : 1;
}
