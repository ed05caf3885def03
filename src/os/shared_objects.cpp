#include "os/shared_objects.hpp"

#include <map>
#include <mutex>
#include <new>

#include "os/fork.hpp"
#include "os/wiped_mutex.hpp"

namespace oncely::os {
namespace {

using Objects = std::map<std::string, std::weak_ptr<void>>;

/// A forked child finds this filled with zeros. That is right, since the objects' threads and
/// connections belong to its parent.
struct Table {
  WipedMutex mutex;
  Objects* objects = nullptr;
};

}  // namespace

std::shared_ptr<void> find_or_make(const std::string& key,
                                   const std::function<std::shared_ptr<void>()>& make) {
  wipe_if_forked();
  auto* table = process_wide<Table>();
  if (table == nullptr) throw std::bad_alloc();
  const std::lock_guard lock(table->mutex);
  if (table->objects == nullptr) {
    // A leak checker does not search the table's memory, so an ordinary variable holds this too.
    [[gnu::used]] static constinit Objects* reachable = nullptr;
    table->objects = reachable = new Objects();
  }
  std::erase_if(*table->objects, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<void>& known = (*table->objects)[key];
  std::shared_ptr<void> object = known.lock();
  if (!object) known = object = make();
  return object;
}

}  // namespace oncely::os
