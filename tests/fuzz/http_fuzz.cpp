#include <string>

#include "server/accept_header.hpp"
#include "server/http_syntax.hpp"
#include "target.hpp"

namespace oncely::fuzz {
namespace {

void check_accept(std::string_view text) {
  server::AcceptHeader accept;
  accept.add(text);
  const bool prefers_text = accept.prefers_text();
  require(!(prefers_text && accept.puts_json_first()), "at most one type wins");
  accept.add(text);
  require(accept.prefers_text() == prefers_text, "repeating a header changes nothing");
  accept.add("application/json;charset=utf-8");
  require(!accept.prefers_text(), "nothing beats JSON that is named exactly and in full weight");
}

void check_target(std::string_view text) {
  std::string target(text);
  if (!server::to_origin_form(target) || target == text) return;
  require(target.starts_with('/') && text.ends_with(std::string_view(target).substr(1)),
          "a URL loses only its scheme and its host");
}

void check(std::string_view text) {
  check_accept(text);
  check_target(text);
  require(server::expects_continue("100-Continue," + std::string(text)),
          "other expectations do not hide 100-continue");
}

const Target target("http", check,
                    {"text/plain;q=0, */*", "text/*; Q=.2, application/*+json;q=0.125",
                     R"(text/plain;a="\",";charset="utf-8")", "HTTP://[::1]:80/v1/ids?count=2",
                     "https://host?a", "http://user@host", "100-continue"});

}  // namespace
}  // namespace oncely::fuzz
