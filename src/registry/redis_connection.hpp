#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "registry/curl_transfer.hpp"
#include "registry/redis_url.hpp"

struct redisReader;

namespace oncely {

using RedisCommand = std::vector<std::string>;

/// Holds a reply of any type. A number is held as its digits, and a null as empty text.
struct RedisReply {
  std::string text;
  std::vector<RedisReply> items;

  /// Returns an empty reply if there is no such item, because a reply can have any shape.
  const RedisReply& operator[](std::size_t index) const;
  /// Returns the value of `name` in a list of names and values.
  [[nodiscard]] std::string value_of(std::string_view name) const;
  /// Returns the value of `name` in the text of INFO, or an empty string.
  [[nodiscard]] std::string info(std::string_view name) const;
};

/// One connection to one server. hiredis writes and reads the protocol. libcurl carries the bytes,
/// because hiredis cannot interrupt a name lookup, and some of its packages have no TLS.
class RedisConnection {
 public:
  /// It keeps a reference to `url`, and connects at the first call.
  RedisConnection(const RedisUrl& url, Endpoint server, RedisLogin login, std::uint64_t database);
  RedisConnection(const RedisConnection&) = delete;
  RedisConnection& operator=(const RedisConnection&) = delete;
  ~RedisConnection();

  /// Sends the commands together, once. It returns their replies as items, or the first error.
  /// After any failure, the next call makes a new connection.
  Result<RedisReply> call_all(const std::vector<RedisCommand>& commands, const Deadline& deadline);
  Result<RedisReply> call(RedisCommand command, const Deadline& deadline);

  /// Returns whether it is connected, and the server has not hung up since the last call.
  [[nodiscard]] bool is_open();
  void close();

  [[nodiscard]] const Endpoint& server() const { return server_; }
  void set_login(RedisLogin login) { login_ = std::move(login); }

 private:
  Result<void> connect(const Deadline& deadline);
  CurlTransfer::Outcome dial(const std::string& name, const Deadline& deadline);
  Result<RedisReply> exchange(const std::vector<RedisCommand>& commands, const Deadline& deadline);
  Result<void> send(std::string_view bytes, const Deadline& deadline);
  Result<RedisReply> receive(const Deadline& deadline);
  [[nodiscard]] Error unreachable(std::string_view why) const;
  [[nodiscard]] Error refusal(std::string_view message) const;

  const RedisUrl& url_;
  Endpoint server_;
  RedisLogin login_;
  std::uint64_t database_;
  std::optional<CurlTransfer> transfer_;
  int socket_ = -1;
  redisReader* reader_ = nullptr;
};

}  // namespace oncely
