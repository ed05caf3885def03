#pragma once

#include <libpq-fe.h>

#include "registry/client_library.hpp"

// clang-format off
#define ONCELY_LIBPQ_SYMBOLS(X) \
  X(PQclear) X(PQconnectPoll) X(PQconnectStartParams) X(PQconninfoFree) X(PQconninfoParse) \
  X(PQconsumeInput) X(PQerrorMessage) X(PQfinish) X(PQflush) X(PQgetResult) X(PQgetvalue) \
  X(PQisBusy) X(PQnfields) X(PQntuples) X(PQresultErrorField) X(PQresultErrorMessage) \
  X(PQresultStatus) X(PQsendQuery) X(PQsetErrorVerbosity) X(PQsetNoticeReceiver) \
  X(PQsetnonblocking) X(PQsocket) X(PQstatus)
// clang-format on

namespace oncely {
#ifdef ONCELY_LIBPQ_FILE
ONCELY_LOADED_CLIENT(ONCELY_LIBPQ_SYMBOLS, load_libpq, ONCELY_LIBPQ_FILE)
#else
ONCELY_LINKED_CLIENT(ONCELY_LIBPQ_SYMBOLS, load_libpq)
#endif
}  // namespace oncely
