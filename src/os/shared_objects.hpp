#pragma once

#include <functional>
#include <memory>
#include <string>
#include <typeinfo>

namespace oncely::os {

std::shared_ptr<void> find_or_make(const std::string& key,
                                   const std::function<std::shared_ptr<void>()>& make);

/// Returns this process's T of the name `key`. If nobody owns one, it calls `make` for a new one.
/// An empty key always gives a new one. A forked child finds none of its parent's objects. `make`
/// runs under a lock that the whole process shares, so it must not wait.
template <typename T, typename Make>
std::shared_ptr<T> shared_object(const std::string& key, Make make) {
  if (key.empty()) return make();
  return std::static_pointer_cast<T>(find_or_make(typeid(T).name() + (' ' + key), make));
}

}  // namespace oncely::os
