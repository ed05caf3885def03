#pragma once

#include <oncely/oncely.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "admin/init.hpp"

namespace oncely {

using namespace std::chrono_literals;

/// A SQLite registry in a temporary folder, with an initialised default namespace.
class TestRegistry {
 public:
  explicit TestRegistry(const NamespaceSettings& request = {});
  TestRegistry(const TestRegistry&) = delete;
  TestRegistry& operator=(const TestRegistry&) = delete;
  ~TestRegistry();

  [[nodiscard]] std::string url() const { return "sqlite:" + (folder_ / "ids.db").string(); }
  [[nodiscard]] std::unique_ptr<Registry> connect(std::string_view name = "default") const;

 private:
  std::filesystem::path folder_;
};

NamespaceSettings with_layout(std::string_view spec);

/// Runs `work` in a forked child and returns what it returned. A child that fails fails the test.
std::string in_child(const std::function<std::string()>& work);

/// How often this thread has called `operator new`.
std::size_t allocations();

/// Strictly.
template <typename Ids>
bool rising(const Ids& ids) {
  return std::adjacent_find(ids.begin(), ids.end(), std::greater_equal<>()) == ids.end();
}

inline bool mentions(const Error& error, std::string_view words) {
  return error.message().find(words) != std::string_view::npos;
}

template <typename T>
testing::AssertionResult fails(const Result<T>& result, ErrorCode code,
                               std::string_view words = "") {
  if (result) return testing::AssertionFailure() << "it succeeded";
  if (result.error().code() == code && mentions(result.error(), words)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << to_string(result.error().code()) << ": " << result.error().what();
}

}  // namespace oncely
