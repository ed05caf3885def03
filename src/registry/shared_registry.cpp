#include "registry/shared_registry.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "os/clocks.hpp"
#include "os/shared_objects.hpp"
#include "registry/network.hpp"
#include "registry/outside_settings.hpp"

namespace oncely {
namespace {

/// Eight calls at once hide the network's delay when many generators start, and leave most of a
/// stock server's connections to other programs. A store in this process has only one writer.
std::size_t calls_at_once(const NamespaceLocation& location) {
  return traits_of(location).embedded ? 1 : 8;
}

Error too_slow(const NamespaceLocation& location) {
  return {ErrorCode::registry_unavailable,
          "cannot reach " + location.registry + ": " + no_answer +
              "; check the address, and that the server is running"};
}

}  // namespace

Result<std::shared_ptr<SharedRegistry>> SharedRegistry::open(const RegistryAddress& address) {
  std::unique_ptr<Registry> fresh = TRY(open_registry(address));
  const auto* service = dynamic_cast<const ServiceClient*>(fresh.get());
  auto shared = os::shared_object<SharedRegistry>(address.sharing_key, [&] {
    return std::make_shared<SharedRegistry>(address, service != nullptr ? service->instances() : 0);
  });
  shared->offer(std::move(fresh));
  return shared;
}

SharedRegistry::SharedRegistry(RegistryAddress address, int instances)
    : ServiceClient(address.location),
      address_(std::move(address)),
      outside_settings_(outside_settings(address_.url)),
      instances_(instances),
      threads_(std::make_shared<os::SharedThreads>(calls_at_once(location()))) {}

/// A firewall may have dropped an idle connection without a word, and a new generator would spend
/// its whole timeout on it. So a new generator brings a connection, unless one was used just now.
void SharedRegistry::offer(std::unique_ptr<Registry> fresh) {
  const std::lock_guard lock(mutex_);
  const BootTime now = os::boot_now();
  if (idle_.empty() ? borrowed_ > 0 : now - idle_.back().last_used < longest_idle) return;
  idle_.push_back({std::move(fresh), now});
}

Result<SharedRegistry::Connection> SharedRegistry::borrow(const Deadline& deadline) {
  Connection connection;
  std::unique_lock lock(mutex_);
  while (idle_.empty()) {
    lock.unlock();
    if (outside_settings_ && outside_settings_ == outside_settings(address_.url)) {
      connection.registry = TRY(open_registry(address_));
      lock.lock();
      ++borrowed_;
      return connection;
    }
    const std::chrono::milliseconds slice = deadline.slice();
    if (slice.count() == 0) return too_slow(location());
    lock.lock();
    given_back_.wait_for(lock, slice, [this] { return !idle_.empty(); });
  }
  connection = std::move(idle_.back());
  idle_.pop_back();
  ++borrowed_;
  return connection;
}

void SharedRegistry::give_back(Connection connection, bool worked) {
  std::vector<Connection> unneeded;  // Closing can take time, so it happens after the unlocking.
  const std::lock_guard lock(mutex_);
  --borrowed_;
  connection.has_worked = connection.has_worked || worked;
  any_has_worked_ = any_has_worked_ || worked;
  // If the server takes no more connections, a new one must not stand in front of those that work.
  // Any other stays in front even after a failure, since it knows which server to try next.
  if (!connection.has_worked && any_has_worked_) return;
  connection.last_used = os::boot_now();
  const auto recent = std::ranges::find_if(idle_, [&](const Connection& other) {
    return !worked || connection.last_used - other.last_used < longest_idle;
  });
  std::move(idle_.begin(), recent, std::back_inserter(unneeded));
  idle_.erase(idle_.begin(), recent);
  idle_.push_back(std::move(connection));
  given_back_.notify_one();
}

template <typename Call>
auto SharedRegistry::borrowing(const Deadline& deadline, Call call)
    -> decltype(call(std::declval<Registry&>())) {
  Connection connection = TRY(borrow(deadline));
  auto result = without_throwing([&] { return call(*connection.registry); });
  give_back(std::move(connection), result.has_value());
  return result;
}

Result<Snapshot> SharedRegistry::read(const Read& request, const Deadline& deadline) {
  if (request.keys.size() == 1 && request.keys.front() == Namespace::key && !request.want_clock) {
    return read_namespace(request, deadline);
  }
  return borrowing(deadline, [&](Registry& registry) { return registry.read(request, deadline); });
}

/// Every thread that opens a generator reads the namespace, and a thousand may do so at once. So
/// one reads at a time, and its answer serves all who came before it asked.
Result<Snapshot> SharedRegistry::read_namespace(const Read& request, const Deadline& deadline) {
  const BootTime came = os::boot_now();
  std::unique_lock lock(namespace_mutex_, std::defer_lock);
  while (!lock.try_lock_for(deadline.slice())) {
    if (deadline.passed()) return too_slow(location());
  }
  if (namespace_asked_at_ <= came) {
    const BootTime asked = os::boot_now();
    namespace_ =
        TRY(borrowing(deadline, [&](Registry& one) { return one.read(request, deadline); }));
    namespace_asked_at_ = asked;
  }
  return namespace_;
}

Result<Written> SharedRegistry::cas(const Write& request, const Deadline& deadline) {
  return borrowing(deadline, [&](Registry& registry) { return registry.cas(request, deadline); });
}

Result<void> SharedRegistry::prepare(const Deadline& deadline) {
  return borrowing(deadline, [&](Registry& registry) { return registry.prepare(deadline); });
}

std::optional<Usage> SharedRegistry::usage(const Deadline& deadline) {
  Result<Connection> connection = borrow(deadline);
  if (!connection) return std::nullopt;
  const auto answer = without_throwing(
      [&]() -> Result<std::optional<Usage>> { return connection->registry->usage(deadline); });
  give_back(std::move(*connection), answer && *answer);
  return answer ? *answer : std::nullopt;
}

Result<ServiceReply> SharedRegistry::ask(std::string_view route, const std::string& body,
                                         const std::string& nonce, const Deadline& deadline) {
  return borrowing(deadline, [&](Registry& registry) {
    return dynamic_cast<ServiceClient&>(registry).ask(route, body, nonce, deadline);
  });
}

}  // namespace oncely
