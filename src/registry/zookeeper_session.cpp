#include "registry/zookeeper_session.hpp"

#include <memory>
#include <thread>

#include "os/fork.hpp"
#include "os/host.hpp"
#include "registry/libzookeeper.hpp"
#include "registry/network.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;
using Answer = ZooKeeperSession::Answer;
using Promise = std::promise<Answer>;

// No record depends on the session, so its timeout only sets how often the client pings.
constexpr int session_timeout_ms = 30'000;

/// Fulfils the promise and frees it. That is safe because the library completes each request that
/// it accepted exactly once, at the latest when the session closes.
void complete(const void* promise, Answer answer, const Stat* stat = nullptr) {
  if (answer.code == ZOK && stat != nullptr) {
    answer.version = stat->version;
    answer.has_children = stat->numChildren > 0;
    answer.modified = WallTime(std::chrono::milliseconds(stat->mtime));
    answer.created = WallTime(std::chrono::milliseconds(stat->ctime));
    answer.creating_zxid = stat->czxid;
  }
  const std::unique_ptr<Promise> owner(static_cast<Promise*>(const_cast<void*>(promise)));
  owner->set_value(std::move(answer));
}

void on_synced(int code, const char* /*path*/, const void* promise) { complete(promise, {code}); }

void on_got(int code, const char* value, int size, const Stat* stat, const void* promise) {
  Answer answer{code};
  if (code == ZOK && size > 0) answer.value.assign(value, static_cast<std::size_t>(size));
  complete(promise, std::move(answer), stat);
}

void on_listed(int code, const String_vector* names, const void* promise) {
  Answer answer{code};
  if (code == ZOK) answer.children.assign(names->data, names->data + names->count);
  complete(promise, std::move(answer));
}

void on_set(int code, const Stat* stat, const void* promise) { complete(promise, {code}, stat); }

void on_created(int code, const char* /*path*/, const Stat* stat, const void* promise) {
  complete(promise, {code}, stat);
}

int size_of(const std::string& text) { return static_cast<int>(text.size()); }

}  // namespace

ZooKeeperSession::ZooKeeperSession(const Endpoint& server, const std::string& login)
    : logged_in_(!login.empty()) {
  const std::string address = server.host + ':' + std::to_string(server.port);
  const os::DelayFork delay;
  // The library starts two threads, which inherit the blocked signals of this quiet thread.
  os::start_quiet_thread([&] {
    handle_ = zookeeper_init2(address.c_str(), nullptr, session_timeout_ms, nullptr, nullptr, 0,
                              [](const char* /*log_line*/) {});
  }).join();
  if (handle_ == nullptr) return;
  // Otherwise the library keeps calling getaddrinfo, whose lock a forked child might inherit.
  zoo_set_servers_resolution_delay(handle_, -1);
  if (logged_in_) zoo_add_auth(handle_, "digest", login.data(), size_of(login), nullptr, nullptr);
  // The library's own thread still calls getaddrinfo once before it starts to connect, so forks
  // must wait until then. The address is numeric, so this waits for no network.
  const Deadline started(1s);
  while (zoo_state(handle_) == *ZOO_NOTCONNECTED_STATE && !started.passed()) {
    std::this_thread::sleep_for(50us);
  }
}

ZooKeeperSession::~ZooKeeperSession() {
  if (handle_ == nullptr) return;
  try {
    // Closing waits up to 1.5 s for the server's answer, so it runs on another thread.
    run_aside([handle = handle_] { zookeeper_close(handle); }, Deadline(stalled_ ? 0ms : 200ms));
  } catch (const std::exception&) {
    zookeeper_close(handle_);  // No thread could be started.
  }
}

bool ZooKeeperSession::connected() const {
  return handle_ != nullptr && zoo_state(handle_) == *ZOO_CONNECTED_STATE;
}

template <typename Submit>
ZooKeeperSession::Pending ZooKeeperSession::request(Submit submit) {
  auto promise = std::make_unique<Promise>();
  Pending pending = promise->get_future();
  const os::DelayFork delay;
  const Promise* const sent = promise.release();
  const int code = handle_ != nullptr ? submit(sent) : ZSYSTEMERROR;
  // After ZMARSHALLINGERROR the request may still be queued, so leave it to the deadline.
  if (code != ZOK && code != ZMARSHALLINGERROR) complete(sent, {code});
  return pending;
}

ZooKeeperSession::Pending ZooKeeperSession::sync(const std::string& path) {
  return request([&](const void* to) { return zoo_async(handle_, path.c_str(), on_synced, to); });
}

ZooKeeperSession::Pending ZooKeeperSession::get(const std::string& path) {
  return request([&](const void* to) { return zoo_aget(handle_, path.c_str(), 0, on_got, to); });
}

ZooKeeperSession::Pending ZooKeeperSession::list(const std::string& path) {
  return request(
      [&](const void* to) { return zoo_aget_children(handle_, path.c_str(), 0, on_listed, to); });
}

ZooKeeperSession::Pending ZooKeeperSession::set(const std::string& path, const std::string& value,
                                                int version) {
  return request([&](const void* to) {
    return zoo_aset(handle_, path.c_str(), value.data(), size_of(value), version, on_set, to);
  });
}

ZooKeeperSession::Pending ZooKeeperSession::create(const std::string& path,
                                                   const std::string& value) {
  const ACL_vector* acl = logged_in_ ? ZOO_CREATOR_ALL_ACL : ZOO_OPEN_ACL_UNSAFE;
  return request([&](const void* to) {
    return zoo_acreate2(handle_, path.c_str(), value.data(), size_of(value), acl, *ZOO_PERSISTENT,
                        on_created, to);
  });
}

Answer ZooKeeperSession::await(Pending pending, const Deadline& deadline) {
  while (pending.wait_for(deadline.slice()) != std::future_status::ready) {
    stalled_ = deadline.passed();
    if (stalled_) return {ZOPERATIONTIMEOUT};
  }
  return pending.get();
}

}  // namespace oncely
