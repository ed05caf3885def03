#pragma once

#include <oncely/result.hpp>

#include <initializer_list>
#include <memory>
#include <optional>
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
  bool keep_alive = false;
  bool version_1_0 = false;
};

struct HttpReply {
  int status = 200;
  std::string_view type = "application/json";
  std::string body;
  std::string headers{};  ///< Further lines, each with its CRLF.
};

/// An RFC 9457 problem with a stable `code`.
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
  HttpReader(const HttpReader&) = delete;
  HttpReader& operator=(const HttpReader&) = delete;
  ~HttpReader();

  /// Takes what it can off the front of `input`, up to the end of one request.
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

/// Undoes percent-encoding. A + stays a +, which is what it means in a time's offset.
Result<std::string> url_decode(std::string_view text);

/// A query string's parameters. One that is unknown or comes twice is an error, not ignored.
class Query {
 public:
  static Result<Query> parse(std::string_view text, std::initializer_list<std::string_view> known);

  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const;

 private:
  std::vector<std::pair<std::string_view, std::string>> parameters_;
};

}  // namespace oncely::server
