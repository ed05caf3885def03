#pragma once

#include <oncely/oncely.h>

#include "options/table.hpp"

/// The kind of generator is not known until it is opened, so the options are kept as text.
struct oncely_options {
  std::vector<std::pair<oncely::Option, std::string>> texts;
  oncely::EventHandler on_event;
  std::function<bool()> cancelled;
};

namespace oncely::capi {

/// Returns the defaults for null. Throws if an option of the other kind of generator was set.
template <typename Options>
Options options_from(const oncely_options* given) {
  Options options;
  if (given == nullptr) return options;
  for (const auto& [option, text] : given->texts) set_option(option, text, options).value();
  options.on_event = given->on_event;
  options.cancelled = given->cancelled;
  return options;
}

}  // namespace oncely::capi
