#include "registry/http_client.hpp"

#include <curl/curl.h>

#include <array>
#include <memory>

#include "os/fork.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

// This is enough for a reply with every slot of a 16-bit node field.
constexpr std::size_t longest_reply = std::size_t{128} << 20U;

std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* reply) {
  std::string& body = static_cast<HttpClient::Reply*>(reply)->body;
  if (body.size() + size > longest_reply) return 0;
  body.append(data, size);
  return size;
}

std::size_t on_header(char* data, std::size_t /*one*/, std::size_t size, void* reply) {
  const std::string line = lower(trim({data, size}));
  if (line.starts_with("date:")) {
    const std::time_t seconds = curl_getdate(line.substr(5).c_str(), nullptr);
    // The header drops the fraction, so the middle of its second is the best guess.
    if (seconds > 0) {
      static_cast<HttpClient::Reply*>(reply)->date =
          WallTime(std::chrono::seconds(seconds) + std::chrono::milliseconds(500));
    }
  }
  return size;
}

bool is_tls_refusal(CURLcode code, std::string_view detail) {
  return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
         code == CURLE_SSL_CERTPROBLEM || detail.find("certificate") != std::string_view::npos;
}

}  // namespace

HttpClient::HttpClient(Tls tls) : tls_(std::move(tls)) {
  const os::DelayFork delay;
  static const bool ready = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
  if (ready) {
    multi_ = curl_multi_init();
    easy_ = curl_easy_init();
  }
}

HttpClient::~HttpClient() {
  const os::DelayFork delay;
  curl_easy_cleanup(easy_);
  curl_multi_cleanup(multi_);
}

HttpClient::Reply HttpClient::send(const std::string& url, const std::vector<std::string>& headers,
                                   const std::string& body, const Deadline& deadline) {
  const os::DelayFork delay;  // libcurl and OpenSSL take process-wide locks.
  Reply reply;
  if (multi_ == nullptr || easy_ == nullptr) {
    reply.failure = "libcurl did not start";
    return reply;
  }
  curl_slist* list = curl_slist_append(nullptr, "Expect:");
  for (const std::string& header : headers) list = curl_slist_append(list, header.c_str());
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> owner(list,
                                                                          curl_slist_free_all);
  std::array<char, CURL_ERROR_SIZE> detail{};
  const auto set = [this](CURLoption option, auto value) {
    curl_easy_setopt(easy_, option, value);
  };
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_HTTPHEADER, list);
  set(CURLOPT_ERRORBUFFER, detail.data());
  set(CURLOPT_WRITEFUNCTION, on_body);
  set(CURLOPT_WRITEDATA, &reply);
  set(CURLOPT_HEADERFUNCTION, on_header);
  set(CURLOPT_HEADERDATA, &reply);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_QUICK_EXIT, 1L);  // Otherwise giving up would wait for a name lookup that hangs.
  set(CURLOPT_PROXY, "");       // An http_proxy meant for the internet must not get the password.
  set(CURLOPT_HTTP_VERSION,
      static_cast<long>(CURL_HTTP_VERSION_1_1));  // etcd would take HTTP/2 for gRPC.
  if (!body.empty()) set(CURLOPT_POSTFIELDS, body.c_str());
  if (!tls_.ca.empty()) {
    set(CURLOPT_CAINFO, tls_.ca.c_str());
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }
  if (!tls_.certificate.empty()) set(CURLOPT_SSLCERT, tls_.certificate.c_str());
  if (!tls_.key.empty()) set(CURLOPT_SSLKEY, tls_.key.c_str());
  // When a kept connection dies, libcurl sends the request again by itself, although the first may
  // have been carried out. libcurl calls this function before each send, so that we can count them.
  int sends = 0;
  set(CURLOPT_PREREQDATA, &sends);
  set(
      CURLOPT_PREREQFUNCTION, +[](void* count, char*, char*, int, int) {
        ++*static_cast<int*>(count);
        return CURL_PREREQFUNC_OK;
      });

  const auto code = static_cast<CURLcode>(perform(deadline));
  reply.maybe_sent = sends > 0;
  reply.sent_twice = sends > 1;
  if (code == CURLE_OK) {
    curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &reply.status);
  } else {
    reply.failure = detail[0] != '\0' ? detail.data() : curl_easy_strerror(code);
    if (code == CURLE_OPERATION_TIMEDOUT) reply.failure = "no answer in time";
    if (code == CURLE_COULDNT_CONNECT) reply.failure = "connection refused or no route";
    reply.tls_refused = is_tls_refusal(code, reply.failure);
  }
  curl_easy_reset(easy_);
  return reply;
}

int HttpClient::perform(const Deadline& deadline) {
  if (curl_multi_add_handle(multi_, easy_) != CURLM_OK) return CURLE_FAILED_INIT;
  CURLcode code = CURLE_OPERATION_TIMEDOUT;
  int running = 1;
  while (curl_multi_perform(multi_, &running) == CURLM_OK && running > 0 && !deadline.passed()) {
    const os::AllowFork allow;
    curl_multi_poll(multi_, nullptr, 0, static_cast<int>(deadline.slice().count()), nullptr);
  }
  int queued = 0;
  if (const CURLMsg* message = curl_multi_info_read(multi_, &queued)) code = message->data.result;
  curl_multi_remove_handle(multi_, easy_);
  return code;
}

}  // namespace oncely
