#include "os/files.hpp"

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "diagnostics/reporting.hpp"
#include "os/host.hpp"
#include "text/strings.hpp"

namespace oncely::os {

Result<std::string> read_small_file(const std::string& path, std::size_t limit) {
  const auto refuse = [&path](const std::string& why) {
    return bad_argument("cannot read " + in_quotes(path) + ": " + why);
  };
  std::FILE* file = std::fopen(path.c_str(), "rbe");
  if (file == nullptr) return refuse(system_message(errno));
  std::string content(limit + 1, '\0');
  content.resize(std::fread(content.data(), 1, content.size(), file));
  const int failure = std::ferror(file) != 0 ? errno : 0;
  static_cast<void>(std::fclose(file));
  if (failure != 0) return refuse(system_message(failure));
  if (content.size() > limit) return refuse("it is over " + grouped(limit) + " bytes long");
  return content;
}

Result<std::string> absolute_path(const std::string& path) {
  std::error_code failure;
  const auto absolute = std::filesystem::absolute(path, failure);
  if (!failure) return absolute.string();
  return Error(ErrorCode::system, "cannot find the current folder: " + failure.message() +
                                      "; use absolute paths in the registry URL");
}

}  // namespace oncely::os
