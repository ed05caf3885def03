#pragma once

#include <hiredis/hiredis.h>

#include "registry/client_library.hpp"

// clang-format off
#define ONCELY_LIBHIREDIS_SYMBOLS(X) \
  X(freeReplyObject) X(redisFormatCommandArgv) X(redisFreeCommand) X(redisReaderCreate) \
  X(redisReaderFeed) X(redisReaderFree) X(redisReaderGetReply)
// clang-format on

namespace oncely {
#ifdef ONCELY_LIBHIREDIS_FILE
ONCELY_LOADED_CLIENT(ONCELY_LIBHIREDIS_SYMBOLS, load_libhiredis, ONCELY_LIBHIREDIS_FILE)
#else
ONCELY_LINKED_CLIENT(ONCELY_LIBHIREDIS_SYMBOLS, load_libhiredis)
#endif
}  // namespace oncely
