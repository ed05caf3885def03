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

namespace oncely::server {

/// The parts of a request that the routes look at.
struct HttpRequest {
  std::string method;
  std::string target;
  std::string authorization;
  std::string body;
  bool wants_text = false;
  bool json_first = false;  ///< Accept names JSON, and does not name plain text before it.
  bool keep_alive = false;
  bool version_1_0 = false;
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

/// Appends a reply's head. The caller appends the body, unless the request was HEAD.
void write_head(std::string& output, const HttpReply& reply, std::size_t length,
                const HttpRequest& request);

/// Reads requests from a stream of bytes, with Boost.Beast behind it.
class HttpReader {
 public:
  enum class State : std::uint8_t { partial, whole, refused };

  HttpReader();
  ~HttpReader();

  /// Consumes bytes from the front of `input`, and stops at the end of a request.
  State read(std::string_view& input);

  [[nodiscard]] bool mid_request() const;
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

 private:
  std::vector<std::pair<std::string_view, std::string>> parameters_;
};

}  // namespace oncely::server
