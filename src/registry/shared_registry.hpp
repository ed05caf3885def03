#pragma once

// The generators of one namespace in one process share their connections and their keepers'
// threads. That needs nothing new of the protocol, which never assumes that two calls of a
// generator reach the same server or use the same connection.

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "os/shared_threads.hpp"
#include "registry/registry.hpp"
#include "registry/service_client.hpp"

namespace oncely {

/// A Registry that any number of threads may call at once. Each call borrows the connection that
/// was used last, or opens another if all are in use. So no call waits for a slow one, and there
/// are no more connections than there have lately been calls at once. Only if a new
/// connection would have another server or password than the first do calls wait for each other.
class SharedRegistry final : public ServiceClient {
 public:
  /// A connection that has been idle for this long is closed after the next call that succeeds.
  static constexpr std::chrono::seconds longest_idle{2};

  /// Returns the object of the namespace at `address`. It connects to nothing yet.
  static Result<std::shared_ptr<SharedRegistry>> open(const RegistryAddress& address);

  /// `instances` is 0 unless the address names the service.
  SharedRegistry(RegistryAddress address, int instances);

  Result<Snapshot> read(const Read& request, const Deadline& deadline) override;
  Result<Written> cas(const Write& request, const Deadline& deadline) override;
  Result<void> prepare(const Deadline& deadline) override;
  std::optional<Usage> usage(const Deadline& deadline) override;
  Result<ServiceReply> ask(std::string_view route, const std::string& body,
                           const std::string& nonce, const Deadline& deadline) override;
  [[nodiscard]] int instances() const override { return instances_; }

  /// The threads on which the namespace's keepers run.
  [[nodiscard]] const std::shared_ptr<os::SharedThreads>& threads() const { return threads_; }

 private:
  struct Connection {
    std::unique_ptr<Registry> registry;
    BootTime last_used;
    bool has_worked = false;
  };

  void offer(std::unique_ptr<Registry> fresh);
  template <typename Call>
  auto borrowing(const Deadline& deadline, Call call) -> decltype(call(std::declval<Registry&>()));
  Result<Connection> borrow(const Deadline& deadline);
  void give_back(Connection connection, bool worked);
  Result<Snapshot> read_namespace(const Read& request, const Deadline& deadline);

  const RegistryAddress address_;
  const std::optional<std::string> outside_settings_;
  const int instances_;
  const std::shared_ptr<os::SharedThreads> threads_;

  std::mutex mutex_;
  std::vector<Connection> idle_;  // The one that was used last is at the end.
  std::size_t borrowed_ = 0;
  bool any_has_worked_ = false;
  std::condition_variable given_back_;

  std::timed_mutex namespace_mutex_;  // It is held during a read of the namespace.
  Snapshot namespace_;
  BootTime namespace_asked_at_{};
};

}  // namespace oncely
