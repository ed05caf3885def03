#pragma once

// These calls read a JSON reply from the network, which can have any shape.

#include <nlohmann/json.hpp>
#include <string>

namespace oncely {

inline const nlohmann::json json_null;

/// Returns a member, or null if it is missing.
inline const nlohmann::json& member(const nlohmann::json& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() ? *found : json_null;
}

/// Returns an empty string unless `value` is a string.
inline std::string text_of(const nlohmann::json& value) {
  return value.is_string() ? value.get<std::string>() : "";
}

}  // namespace oncely
