#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kinds/catalogue.hpp"
#include "server/accept_header.hpp"

namespace oncely::server {

inline constexpr std::string_view plain_text = "text/plain; charset=utf-8";

/// The parts of a request that the routes look at.
struct HttpRequest {
  std::string method;
  std::string target;  ///< A URL has been cut down to its path and query.
  std::string authorization;
  std::string body;
  AcceptHeader accept;
  bool expects_continue = false;  ///< The client waits for a 100 before it sends the body.
  bool keep_alive = false;
  bool version_1_0 = false;

  [[nodiscard]] std::string_view path() const {
    return std::string_view(target).substr(0, target.find('?'));
  }
};

struct HttpReply {
  int status = 200;
  std::string_view type = "application/json";
  std::string body;
  std::string headers{};  ///< More header lines, each of which ends in CRLF.
};

/// Returns the name of a status, such as "Not Found".
std::string_view reason_phrase(int status);

/// Makes an error reply in the form of RFC 9457. Callers may rely on its `code`.
HttpReply problem(int status, std::string_view code, std::string_view detail,
                  std::string headers = {});

/// Appends a whole reply, with `pieces` added to its body. Passing a large batch that way saves a
/// copy. The reply to HEAD has no body.
void write_reply(std::string& output, const HttpReply& reply, const HttpRequest& request,
                 std::initializer_list<std::string_view> pieces = {});

/// Reads requests from a stream of bytes, with Boost.Beast behind it.
class HttpReader {
 public:
  enum class State : std::uint8_t { partial, whole, refused };

  HttpReader();
  ~HttpReader();

  /// Consumes bytes from the front of `input`, and stops at the end of a request.
  State read(std::string_view& input);

  [[nodiscard]] bool mid_request() const;
  /// Whether a request's head has been read, and its body has not.
  [[nodiscard]] bool awaits_body() const;
  [[nodiscard]] HttpRequest& request() { return request_; }
  /// The answer to a request that is malformed or over a limit.
  [[nodiscard]] HttpReply refusal() const;

 private:
  struct Parsing;

  HttpRequest request_;
  std::unique_ptr<Parsing> parsing_;
};

/// Undoes percent-encoding. A + is not turned into a space, because a time's offset may have one.
std::string url_decode(std::string_view text);

/// The parameters of a query string. One that is unknown or repeated makes the constructor throw.
class Query {
 public:
  Query(std::string_view text, std::span<const std::string_view> known);
  Query(std::string_view text, std::initializer_list<std::string_view> known)
      : Query(text, std::span(known)) {}

  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const;
  /// Returns the parameters that belong to a kind of ID, such as `counter`.
  [[nodiscard]] std::vector<KindArgument> kind_arguments() const;

 private:
  std::vector<std::pair<std::string_view, std::string>> parameters_;
};

}  // namespace oncely::server
