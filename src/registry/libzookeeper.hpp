#pragma once

#define THREADED  // This chooses the interface of libzookeeper_mt.
#include <zookeeper/zookeeper.h>

#include "registry/client_library.hpp"

// clang-format off
#define ONCELY_LIBZOOKEEPER_SYMBOLS(X) \
  X(ZOO_CONNECTED_STATE) X(ZOO_CREATOR_ALL_ACL) X(ZOO_NOTCONNECTED_STATE) X(ZOO_OPEN_ACL_UNSAFE) \
  X(ZOO_PERSISTENT) X(zerror) X(zoo_acreate2) X(zoo_add_auth) X(zoo_aget) X(zoo_aget_children) \
  X(zoo_aset) X(zoo_async) X(zoo_set_servers_resolution_delay) X(zoo_state) X(zookeeper_close) \
  X(zookeeper_init2)
// clang-format on

namespace oncely {
#ifdef ONCELY_LIBZOOKEEPER_FILE
ONCELY_LOADED_CLIENT(ONCELY_LIBZOOKEEPER_SYMBOLS, load_libzookeeper, ONCELY_LIBZOOKEEPER_FILE)
#else
ONCELY_LINKED_CLIENT(ONCELY_LIBZOOKEEPER_SYMBOLS, load_libzookeeper)
#endif
}  // namespace oncely
