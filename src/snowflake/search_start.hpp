#pragma once

#include <oncely/snowflake.hpp>

#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <string>

namespace oncely {

/// Says where one generator's search for a free node starts. The generators of a namespace in one
/// process start at different nodes, so that they neither race for one node nor read past each
/// other's slots. This is only a hint: any start is safe, since only the registry grants a node.
class SearchStart {
 public:
  /// `usual` is where the generator would start on its own, as an offset into `nodes`.
  SearchStart(const std::string& sharing_key, NodeRange nodes, std::uint64_t usual);
  SearchStart(const SearchStart&) = delete;
  SearchStart& operator=(const SearchStart&) = delete;
  ~SearchStart();

  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  void note_claim(std::uint32_t node);

 private:
  struct Siblings {
    std::mutex mutex;
    std::multiset<std::uint32_t> nodes;  ///< Each generator's node, or where its search began.
    std::size_t searching = 0;
    std::uint32_t furthest = 0;  ///< The highest of those nodes since the searching began.
  };

  const std::shared_ptr<Siblings> siblings_;
  std::multiset<std::uint32_t>::iterator own_;
  std::uint64_t offset_ = 0;
  bool searching_ = true;
};

}  // namespace oncely
