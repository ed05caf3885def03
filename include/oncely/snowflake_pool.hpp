#pragma once

#include <oncely/snowflake.hpp>

#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace oncely {

/// Mints Snowflake IDs on several nodes, for a process that needs more IDs a second than one node
/// has, or whose threads would slow each other on one node.
///
/// The IDs never repeat within the namespace. Those of one node rise, and those of the pool as a
/// whole are ordered only by their time. Each thread keeps to one node, and moves to another only
/// when its node has too few IDs left in the present tick, or cannot mint. So the pool refuses only
/// if all its nodes do.
///
/// Every member may be called from any thread. In a forked child, the `try_` calls refuse until a
/// first `next` or `fill`, which claims as many nodes again for that child.
class SnowflakePool {
 public:
  using Options = SnowflakeOptions;
  static constexpr std::size_t most_nodes = 1024;

  /// Claims `nodes` nodes, from 1 to `most_nodes`, or fails and holds none. `url` and `options` are
  /// those of `Snowflake::open`. The event handler may be called on several threads at once.
  static Result<SnowflakePool> try_open(std::string_view url, std::size_t nodes,
                                        Options options = {});
  [[nodiscard]] static SnowflakePool open(std::string_view url, std::size_t nodes,
                                          Options options = {});

  /// Takes the registry and options from the environment, as `Snowflake::from_environment` does.
  static Result<SnowflakePool> try_from_environment(std::size_t nodes, Options options = {});
  [[nodiscard]] static SnowflakePool from_environment(std::size_t nodes, Options options = {});

  SnowflakePool(SnowflakePool&& other) noexcept;
  SnowflakePool& operator=(SnowflakePool&& other) noexcept;
  SnowflakePool(const SnowflakePool&) = delete;
  SnowflakePool& operator=(const SnowflakePool&) = delete;
  ~SnowflakePool();

  /// These wait and refuse as the calls of a Snowflake do.
  [[nodiscard, gnu::noinline]] Id next() {
    if (Id id; owner_.take(id)) [[likely]]
      return id;
    return next_in_full();
  }
  [[gnu::noinline]] Result<Id> try_next() noexcept {
    if (Id id; owner_.take(id)) [[likely]]
      return id;
    return try_next_in_full();
  }
  Result<Id> try_next_for(std::chrono::milliseconds max_wait) noexcept;

  /// A batch may take IDs from several nodes, so it need not rise. If `fill` throws, use none of
  /// the IDs. `try_fill` fills as much as it can without waiting.
  void fill(std::span<Id> ids);
  Filled try_fill(std::span<Id> ids) noexcept;

  /// The pool's generators, one for each node. Use them for their `stats`, or mint from one of them
  /// where IDs must rise. They must not be moved from or assigned to.
  [[nodiscard]] std::span<Snowflake> generators() noexcept;
  [[nodiscard]] std::span<const Snowflake> generators() const noexcept;

  /// The namespace's layout.
  [[nodiscard]] const Layout& layout() const noexcept { return layout_; }

  /// Stops minting for good and releases the nodes, waiting 3 s at most for every 64 of them.
  /// The destructor closes the pool too.
  void close() noexcept;

 private:
  class Members;
  SnowflakePool(std::unique_ptr<Members> members, const Layout& layout) noexcept;
  Id next_in_full();
  Result<Id> try_next_in_full() noexcept;

  detail::ShortcutOwner owner_;
  std::unique_ptr<Members> members_;
  Layout layout_;
};

}  // namespace oncely
