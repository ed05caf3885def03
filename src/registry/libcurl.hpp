#pragma once

#include <curl/curl.h>

#include "registry/client_library.hpp"

// clang-format off
#define ONCELY_LIBCURL_SYMBOLS(X) \
  X(curl_easy_cleanup) X(curl_easy_getinfo) X(curl_easy_init) X(curl_easy_recv) \
  X(curl_easy_reset) X(curl_easy_send) X(curl_easy_setopt) X(curl_easy_strerror) X(curl_getdate) \
  X(curl_global_init) X(curl_multi_add_handle) X(curl_multi_cleanup) X(curl_multi_info_read) \
  X(curl_multi_init) X(curl_multi_perform) X(curl_multi_poll) X(curl_multi_remove_handle) \
  X(curl_slist_append) X(curl_slist_free_all)
// clang-format on

namespace oncely {
#ifdef ONCELY_LIBCURL_FILE
ONCELY_LOADED_CLIENT(ONCELY_LIBCURL_SYMBOLS, load_libcurl, ONCELY_LIBCURL_FILE)
#else
ONCELY_LINKED_CLIENT(ONCELY_LIBCURL_SYMBOLS, load_libcurl)
#endif
}  // namespace oncely
