#include "registry/http_client.hpp"

#include <memory>

#include "os/fork.hpp"
#include "registry/libcurl.hpp"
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

}  // namespace

HttpClient::Reply HttpClient::send(const std::string& url, const std::vector<std::string>& headers,
                                   const std::string& body, const Deadline& deadline,
                                   const char* method) {
  const os::DelayFork delay;  // libcurl and OpenSSL take process-wide locks.
  Reply reply;
  CURL* const easy = transfer_.handle();
  curl_slist* list = curl_slist_append(nullptr, "Expect:");
  for (const std::string& header : headers) list = curl_slist_append(list, header.c_str());
  const std::unique_ptr<curl_slist, decltype(curl_slist_free_all)> owner(list, curl_slist_free_all);
  const auto set = [easy](CURLoption option, auto value) { curl_easy_setopt(easy, option, value); };
  set(CURLOPT_HTTPHEADER, list);
  set(CURLOPT_WRITEFUNCTION, on_body);
  set(CURLOPT_WRITEDATA, &reply);
  set(CURLOPT_HEADERFUNCTION, on_header);
  set(CURLOPT_HEADERDATA, &reply);
  set(CURLOPT_HTTP_VERSION,
      static_cast<long>(CURL_HTTP_VERSION_1_1));  // etcd would take HTTP/2 for gRPC.
  if (!body.empty()) set(CURLOPT_POSTFIELDS, body.c_str());
  set(CURLOPT_CUSTOMREQUEST, method);
  // When a kept connection dies, libcurl sends the request again by itself, although the first may
  // have been carried out. libcurl calls this function before each send, so that we can count them.
  int sends = 0;
  set(CURLOPT_PREREQDATA, &sends);
  set(
      CURLOPT_PREREQFUNCTION, +[](void* count, char*, char*, int, int) {
        ++*static_cast<int*>(count);
        return CURL_PREREQFUNC_OK;
      });

  const CurlTransfer::Outcome outcome = transfer_.run(url, tls_, deadline);
  reply.maybe_sent = sends > 0;
  reply.sent_twice = sends > 1;
  reply.failure = outcome.failure;
  reply.tls_refused = outcome.tls_refused;
  if (outcome.failure.empty()) {
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &reply.status);
    curl_off_t seconds = 0;
    curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &seconds);
    if (seconds > 0) reply.retry_after = std::chrono::seconds(seconds);
  }
  transfer_.reset();
  return reply;
}

}  // namespace oncely
