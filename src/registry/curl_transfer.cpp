#include "registry/curl_transfer.hpp"

#include "os/certificates.hpp"
#include "os/fork.hpp"
#include "registry/libcurl.hpp"
#include "registry/network.hpp"
#include "text/strings.hpp"

namespace oncely {

CurlTransfer::CurlTransfer() {
  static_assert(sizeof detail_ >= CURL_ERROR_SIZE);
  const os::DelayFork delay;
  static const bool ready = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
  if (ready) {
    multi_ = curl_multi_init();
    easy_ = curl_easy_init();
  }
}

CurlTransfer::~CurlTransfer() {
  const os::DelayFork delay;
  curl_multi_remove_handle(multi_, easy_);
  curl_easy_cleanup(easy_);
  curl_multi_cleanup(multi_);
}

CurlTransfer::Outcome CurlTransfer::run(const std::string& url, const Tls& tls,
                                        const Deadline& deadline) {
  if (multi_ == nullptr || easy_ == nullptr) return {"libcurl did not start"};
  const auto set = [this](CURLoption option, auto value) {
    curl_easy_setopt(easy_, option, value);
  };
  detail_.front() = '\0';
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_ERRORBUFFER, detail_.data());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_QUICK_EXIT, 1L);  // Otherwise giving up would wait for a name lookup that hangs.
  set(CURLOPT_PROXY, "");       // An http_proxy meant for the internet must not get the password.
  if (!tls.ca.empty()) {
    set(CURLOPT_CAINFO, tls.ca.c_str());
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    set(CURLOPT_CA_CACHE_TIMEOUT, 0L);  // Each connection reads the file, since it may be rotated.
  } else if (url.starts_with("https:")) {
    if (const auto file = os::host_certificates()) set(CURLOPT_CAINFO, file->c_str());
  }
  if (!tls.certificate.empty()) set(CURLOPT_SSLCERT, tls.certificate.c_str());
  if (!tls.key.empty()) set(CURLOPT_SSLKEY, tls.key.c_str());
  if (!tls.verify) {
    set(CURLOPT_SSL_VERIFYPEER, 0L);
    set(CURLOPT_SSL_VERIFYHOST, 0L);
  }

  const auto code = static_cast<CURLcode>(perform(deadline));
  if (code == CURLE_OK) return {};
  if (code == CURLE_OPERATION_TIMEDOUT) return {no_answer};
  if (code == CURLE_COULDNT_CONNECT) return {"connection refused or no route"};
  const std::string failure = detail_.front() != '\0' ? detail_.data() : curl_easy_strerror(code);
  return {failure, code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
                       code == CURLE_SSL_CERTPROBLEM || mentions(failure, "certificate")};
}

void CurlTransfer::reset() {
  if (easy_ == nullptr) return;
  curl_multi_remove_handle(multi_, easy_);
  curl_easy_reset(easy_);
}

int CurlTransfer::perform(const Deadline& deadline) {
  if (curl_multi_add_handle(multi_, easy_) != CURLM_OK) return CURLE_FAILED_INIT;
  int running = 1;
  while (curl_multi_perform(multi_, &running) == CURLM_OK && running > 0 && !deadline.passed()) {
    const os::AllowFork allow;
    curl_multi_poll(multi_, nullptr, 0, static_cast<int>(deadline.slice().count()), nullptr);
  }
  int queued = 0;
  const CURLMsg* message = curl_multi_info_read(multi_, &queued);
  return message != nullptr ? message->data.result : CURLE_OPERATION_TIMEDOUT;
}

}  // namespace oncely
