#include "registry/redis_connection.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <utility>

#include "diagnostics/try.hpp"
#include "os/fork.hpp"
#include "registry/libcurl.hpp"
#include "registry/libhiredis.hpp"
#include "registry/network.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

// This is enough for a reply with every slot of a 16-bit node field.
constexpr std::size_t longest_reply = std::size_t{128} << 20U;
constexpr int deepest_reply = 6;

const RedisReply no_reply;

RedisReply copy_of(const redisReply& reply, int depth) {  // NOLINT(misc-no-recursion)
  RedisReply copy;
  if (reply.type == REDIS_REPLY_INTEGER) copy.text = std::to_string(reply.integer);
  if (reply.str != nullptr) copy.text.assign(reply.str, reply.len);
  for (std::size_t i = 0; i < reply.elements && depth < deepest_reply; ++i) {
    copy.items.push_back(copy_of(*reply.element[i], depth + 1));
  }
  return copy;
}

Result<std::string> formatted(const RedisCommand& command) {
  std::vector<const char*> words;
  std::vector<std::size_t> sizes;
  for (const std::string& word : command) {
    words.push_back(word.data());
    sizes.push_back(word.size());
  }
  char* bytes = nullptr;
  const auto size =
      redisFormatCommandArgv(&bytes, static_cast<int>(words.size()), words.data(), sizes.data());
  if (size < 0) return Error::fixed(ErrorCode::system, "out of memory");
  const std::unique_ptr<char, decltype(redisFreeCommand)> owner(bytes, redisFreeCommand);
  return std::string(bytes, static_cast<std::size_t>(size));
}

struct KnownRefusal {
  std::string_view words;  ///< Errors inside a script have other text around these.
  ErrorCode code;
  std::string_view advice;  ///< `{}` stands for the prefix of the keys.
};

constexpr std::string_view give_rights =
    "the user needs the ACL rules ~{}{{oncely}}* +eval +info +time +select +wait +hget +hset "
    "+hkeys "
    "+sadd +smembers +cluster|myid +cluster|keyslot +cluster|slots (or give ?prefix= if it may use "
    "only some keys)";
constexpr std::string_view enable_commands =
    "Oncely needs EVAL, INFO and TIME, of Redis 6.2 or later and with no proxy that hides them";

constexpr KnownRefusal known_refusals[] = {
    {"NOAUTH ", ErrorCode::registry_denied,
     "write :PASSWORD@ or USER:PASSWORD@ before the host, or give a password_file that is not "
     "empty"},
    {"WRONGPASS ", ErrorCode::registry_denied,
     "check the USER:PASSWORD@ or the password file, in which spaces count"},
    {"without any password", ErrorCode::registry_denied, "leave :PASSWORD@ out of the URL"},
    {"NOPERM ", ErrorCode::registry_denied, give_rights},
    {"ACL failure", ErrorCode::registry_denied, give_rights},
    {"user executing the script", ErrorCode::registry_denied, give_rights},
    {"protected mode", ErrorCode::registry_denied, "give the server a password"},
    {"nknown command", ErrorCode::registry_denied, enable_commands},
    {"command called from script", ErrorCode::registry_denied, enable_commands},
    {"OOM command", ErrorCode::registry_full, "free some memory, or raise maxmemory"},
    {"MISCONF ", ErrorCode::registry_read_only, "see in its log why it cannot write to its disk"},
    {"NOREPLICAS ", ErrorCode::registry_read_only, "restore what min-replicas-to-write asks for"},
    {"WRONGTYPE ", ErrorCode::registry_corrupt,
     "another program uses keys that begin {}{{oncely}}"},
    {"DB index", ErrorCode::invalid_argument, "name a database that the server has"},
    {"SELECT is not allowed", ErrorCode::invalid_argument, "leave the database out of the URL"},
    {"No such master", ErrorCode::invalid_argument, "use a name from SENTINEL MASTERS"},
    {"max number of clients", ErrorCode::registry_unavailable, "raise maxclients"},
    {"ASK ", ErrorCode::registry_unavailable, "calls resume when the slot's migration has ended"},
};

}  // namespace

const RedisReply& RedisReply::operator[](std::size_t index) const {
  return index < items.size() ? items[index] : no_reply;
}

std::string RedisReply::value_of(std::string_view name) const {
  for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
    if (items[i].text == name) return items[i + 1].text;
  }
  return "";
}

std::string RedisReply::info(std::string_view name) const {
  const std::string label = fmt::format("\n{}:", name);
  const std::size_t at = text.find(label);
  if (at == std::string::npos) return "";
  const std::size_t start = at + label.size();
  return printable(text.substr(start, text.find_first_of("\r\n", start) - start), 100);
}

RedisConnection::RedisConnection(const RedisUrl& url, Endpoint server, RedisLogin login,
                                 std::uint64_t database)
    : url_(url), server_(std::move(server)), login_(std::move(login)), database_(database) {}

RedisConnection::~RedisConnection() { close(); }

void RedisConnection::close() {
  transfer_.reset();
  if (reader_ != nullptr) redisReaderFree(std::exchange(reader_, nullptr));
}

bool RedisConnection::is_open() {
  if (!transfer_) return false;
  const os::DelayFork delay;
  char byte = 0;
  std::size_t size = 0;
  if (curl_easy_recv(transfer_->handle(), &byte, 1, &size) != CURLE_AGAIN) close();
  return transfer_.has_value();
}

Result<RedisReply> RedisConnection::call_all(const std::vector<RedisCommand>& commands,
                                             const Deadline& deadline) {
  const os::DelayFork delay;  // libcurl and OpenSSL take process-wide locks.
  const Result<void> connected = transfer_ ? Result<void>() : connect(deadline);
  Result<RedisReply> replies = connected ? exchange(commands, deadline) : connected.error();
  // Replies may still be on their way, and a later call must not take them for its own.
  if (!replies) close();
  return replies;
}

Result<RedisReply> RedisConnection::call(RedisCommand command, const Deadline& deadline) {
  RedisReply replies = TRY(call_all({std::move(command)}, deadline));
  return std::move(replies.items.front());
}

Result<void> RedisConnection::connect(const Deadline& deadline) {
  reader_ = redisReaderCreate();
  if (reader_ == nullptr) return unreachable("out of memory");
  CurlTransfer::Outcome outcome = dial(server_.host, deadline);
  // Some clusters announce the addresses of nodes whose certificates have only the URL's name.
  if (outcome.tls_refused && std::ranges::count(url_.endpoints, server_) == 0 &&
      dial(url_.endpoints.front().host, deadline).failure.empty()) {
    outcome = {};
  }
  if (outcome.tls_refused) {
    return Error(ErrorCode::registry_denied,
                 fmt::format("TLS with Redis at {} failed ({}); check the URL's ca=, cert= and "
                             "key=, and the host name",
                             server_.to_string(), printable(outcome.failure)));
  }
  if (!outcome.failure.empty()) return unreachable(outcome.failure);
  curl_easy_getinfo(transfer_.value().handle(), CURLINFO_ACTIVESOCKET, &socket_);
  // These get their replies first. Otherwise a write could reach another database than the URL's.
  std::vector<RedisCommand> greeting;
  if (!login_.password.empty()) {
    greeting.push_back(login_.user.empty() ? RedisCommand{"AUTH", login_.password}
                                           : RedisCommand{"AUTH", login_.user, login_.password});
  }
  if (database_ != 0) greeting.push_back({"SELECT", std::to_string(database_)});
  TRY(exchange(greeting, deadline));
  return {};
}

/// Opens a connection to the server. With TLS, its certificate must have `name`.
CurlTransfer::Outcome RedisConnection::dial(const std::string& name, const Deadline& deadline) {
  CurlTransfer& transfer = transfer_.emplace();
  const std::unique_ptr<curl_slist, decltype(curl_slist_free_all)> route(
      curl_slist_append(nullptr, ("::" + server_.to_string()).c_str()), curl_slist_free_all);
  curl_easy_setopt(transfer.handle(), CURLOPT_CONNECT_TO, route.get());
  // With this option libcurl sends no HTTP, and the scheme only says whether to begin TLS.
  curl_easy_setopt(transfer.handle(), CURLOPT_CONNECT_ONLY, 1L);
  curl_easy_setopt(transfer.handle(), CURLOPT_SSL_ENABLE_ALPN, 0L);
  const std::string address = Endpoint{name, server_.port}.to_string();
  return transfer.run((url_.tls ? "https://" : "http://") + address, url_.tls.value_or(Tls{}),
                      deadline);
}

Result<RedisReply> RedisConnection::exchange(const std::vector<RedisCommand>& commands,
                                             const Deadline& deadline) {
  std::string bytes;
  for (const RedisCommand& command : commands) bytes += TRY(formatted(command));
  TRY(send(bytes, deadline));
  RedisReply replies;
  while (replies.items.size() < commands.size()) replies.items.push_back(TRY(receive(deadline)));
  return replies;
}

Result<void> RedisConnection::send(std::string_view bytes, const Deadline& deadline) {
  while (!bytes.empty()) {
    std::size_t sent = 0;
    const CURLcode code =
        curl_easy_send(transfer_.value().handle(), bytes.data(), bytes.size(), &sent);
    if (code != CURLE_OK && code != CURLE_AGAIN) return unreachable("it closed the connection");
    bytes.remove_prefix(sent);
    if (sent == 0 && await_socket(socket_, POLLOUT, deadline) == 0) return unreachable(no_answer);
  }
  return {};
}

Result<RedisReply> RedisConnection::receive(const Deadline& deadline) {
  std::array<char, 16384> piece{};
  for (std::size_t received = 0; received <= longest_reply;) {
    void* parsed = nullptr;
    if (redisReaderGetReply(reader_, &parsed) != REDIS_OK) {
      return unreachable("it answers unlike Redis");
    }
    if (parsed != nullptr) {
      const std::unique_ptr<redisReply, decltype(freeReplyObject)> reply(
          static_cast<redisReply*>(parsed), freeReplyObject);
      RedisReply copy = copy_of(*reply, 0);
      if (reply->type == REDIS_REPLY_ERROR) return refusal(copy.text);
      return copy;
    }
    std::size_t size = 0;
    const CURLcode code =
        curl_easy_recv(transfer_.value().handle(), piece.data(), piece.size(), &size);
    if (code == CURLE_AGAIN) {
      if (await_socket(socket_, POLLIN, deadline) == 0) return unreachable(no_answer);
    } else if (code != CURLE_OK || size == 0) {
      return unreachable("it closed the connection");
    } else if (deadline.passed()) {
      return unreachable(no_answer);
    } else {
      redisReaderFeed(reader_, piece.data(), size);
      received += size;
    }
  }
  return unreachable("its reply is over 128 MiB");
}

Error RedisConnection::unreachable(std::string_view why) const {
  return {
      ErrorCode::registry_unavailable,
      fmt::format("cannot reach Redis at {}: {}; check that it runs, the URL's host and port, "
                  "and {}",
                  server_.to_string(), printable(why),
                  url_.tls ? "that it uses TLS, as rediss says, and needs no cert= and key="
                           : "whether it uses TLS, which needs rediss:// in place of redis://")};
}

Error RedisConnection::refusal(std::string_view message) const {
  // A server repeats the arguments of a command that it lacks, and those of AUTH are secret.
  message = message.substr(0, message.find(", with args"));
  const auto error = [&](ErrorCode code, std::string_view advice) {
    return Error(code, fmt::format("Redis at {} refused a call ({}); {}", server_.to_string(),
                                   printable(message), advice));
  };
  for (const auto& [words, code, advice] : known_refusals) {
    if (!mentions(message, words)) continue;
    return error(code, fmt::format(fmt::runtime(advice), printable(url_.key_prefix)));
  }
  return error(ErrorCode::registry_unavailable, "that may pass, as after a restart or a failover");
}

}  // namespace oncely
