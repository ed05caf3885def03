// This is the only file that includes Beast, which is slow to compile.

#include <boost/beast/http/basic_parser.hpp>

#include "server/http_message.hpp"
#include "server/http_syntax.hpp"
#include "server/limits.hpp"

namespace oncely::server {
namespace {

namespace http = boost::beast::http;
using Failure = boost::beast::error_code;
using Text = boost::beast::string_view;

/// Keeps the few headers that matter, and the body.
class Parser final : public http::basic_parser<true> {
 public:
  Parser(HttpRequest& request, AcceptCache& accepts) : request_(request), accepts_(accepts) {
    header_limit(limits::http_header);
    body_limit(limits::http_body);
  }

 private:
  void on_request_impl(http::verb /*verb*/, Text method, Text target, int version,
                       Failure& failure) override {
    request_.method.assign(method.data(), method.size());
    request_.target.assign(target.data(), target.size());
    if (!target.starts_with('/') && !to_origin_form(request_.target)) {
      failure = http::error::bad_target;
    }
    request_.authorization.clear();
    request_.body.clear();
    request_.accept = {};
    request_.expects_continue = false;
    request_.version_1_0 = version == 10;
  }

  void on_field_impl(http::field field, Text /*name*/, Text value, Failure& failure) override {
    if (field == http::field::authorization)
      request_.authorization.assign(value.data(), value.size());
    if (field == http::field::accept) accepts_.add(request_.accept, {value.data(), value.size()});
    // HTTP/1.0 has no interim replies. Other expectations are ignored, as RFC 9110 allows.
    if (field == http::field::expect && !request_.version_1_0 &&
        expects_continue({value.data(), value.size()})) {
      request_.expects_continue = true;
    }
    // With another transfer coding Beast would see no body, while a proxy in front might see one.
    if (field == http::field::transfer_encoding && !boost::beast::iequals(value, "chunked")) {
      failure = http::error::bad_transfer_encoding;
    }
  }

  std::size_t on_body_impl(Text body, Failure& /*failure*/) override {
    request_.body.append(body.data(), body.size());
    return body.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text body, Failure& failure) override {
    return on_body_impl(body, failure);
  }
  void on_response_impl(int /*status*/, Text /*reason*/, int /*version*/,
                        Failure& /*failure*/) override {}
  void on_header_impl(Failure& /*failure*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/,
                         Failure& /*failure*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/,
                            Failure& /*failure*/) override {}
  void on_finish_impl(Failure& /*failure*/) override {}

  HttpRequest& request_;
  AcceptCache& accepts_;
};

}  // namespace

struct HttpReader::Parsing {
  AcceptCache accepts;
  std::optional<Parser> parser;
  std::size_t taken = 0;
  Failure failure;
};

HttpReader::HttpReader() : parsing_(std::make_unique<Parsing>()) {}
HttpReader::~HttpReader() = default;

bool HttpReader::mid_request() const { return parsing_->parser.has_value(); }

bool HttpReader::awaits_body() const {
  return parsing_->parser && parsing_->parser->is_header_done();
}

HttpReader::State HttpReader::read(std::string_view& input) {
  auto& [accepts, parser, taken, failure] = *parsing_;
  if (!parser) {
    while (input.starts_with("\r\n")) input.remove_prefix(2);  // Some clients add CRLF to a body.
    if (input.empty() || input == "\r") return State::partial;
    parser.emplace(request_, accepts);
    taken = 0;
  }
  while (!input.empty()) {
    const bool in_header = !parser->is_header_done();
    const std::size_t count = parser->put(boost::asio::buffer(input.data(), input.size()), failure);
    input.remove_prefix(count);
    taken += count;
    const bool partial = failure == http::error::need_more;
    // Beast's own limits count neither the bytes that it has consumed nor the framing of chunks.
    const std::size_t size = taken + (partial ? input.size() : 0);
    if (size > limits::http_header + (in_header ? 0 : limits::http_body)) {
      failure = in_header ? http::error::header_limit : http::error::body_limit;
      return State::refused;
    }
    if (failure) return partial ? State::partial : State::refused;
    if (parser->is_done()) {
      request_.keep_alive = parser->keep_alive();
      parser.reset();
      return State::whole;
    }
  }
  return State::partial;
}

HttpReply HttpReader::refusal() const {
  if (parsing_->failure == http::error::header_limit) {
    return problem(431, "header_too_large", "a request's head may have at most 8,192 bytes");
  }
  if (parsing_->failure == http::error::body_limit) {
    return problem(413, "body_too_large",
                   "a body may have at most 4,096 bytes; parameters go in the query string");
  }
  if (parsing_->failure == http::error::bad_target) {
    return problem(400, "malformed_request",
                   "the target must be a path, or a URL with a host and no user");
  }
  return problem(400, "malformed_request", "this is not HTTP/1.1: " + parsing_->failure.message());
}

}  // namespace oncely::server
