#include "capi/options.hpp"

#include <algorithm>

#include "capi/boundary.hpp"
#include "options/settings.hpp"
#include "text/strings.hpp"

namespace oncely::capi {
namespace {

[[noreturn]] void refuse(std::string why) {
  Error(ErrorCode::invalid_argument, std::move(why)).raise();
}

void set_block(oncely_options& options, std::string_view name, std::string_view value) {
  const std::uint64_t most = TicketsOptions().max_block;
  const auto size = parse_number(value, 1, most);
  if (!size) refuse(in_quotes(value) + " is not a whole number from 1 to " + grouped(most));
  (name == "block" ? options.tickets.block : options.tickets.max_block) = *size;
  options.tickets_only = name;
}

void set(oncely_options& options, std::string_view name, std::string_view value) {
  if (name == "block" || name == "max-block") return set_block(options, name, value);
  const auto settings = snowflake_settings();
  const auto setting = std::find_if(settings.begin(), settings.end(),
                                    [name](const Setting& known) { return known.name == name; });
  if (setting == settings.end()) refuse("no such option; oncely.h lists them");
  SnowflakeOptions changed = options.snowflake;  // a refused value must change nothing
  setting->apply(changed, value);
  if (name == "namespace") {
    options.tickets.namespace_name = changed.namespace_name;
  } else if (name == "max-wait") {
    options.tickets.max_wait = changed.max_wait;
  } else if (name == "registry-timeout") {
    options.tickets.registry_timeout = changed.registry_timeout;
  } else {
    options.snowflake_only = name;
  }
  options.snowflake = std::move(changed);
}

}  // namespace

SnowflakeOptions snowflake_options(const oncely_options* options) {
  if (options == nullptr) return {};
  if (!options->tickets_only.empty()) refuse(options->tickets_only + " is for tickets only");
  return options->snowflake;
}

TicketsOptions tickets_options(const oncely_options* options) {
  if (options == nullptr) return {};
  if (!options->snowflake_only.empty()) refuse(options->snowflake_only + " is not for tickets");
  return options->tickets;
}

}  // namespace oncely::capi

using namespace oncely;
using namespace oncely::capi;

oncely_status oncely_options_new(oncely_options** options) {
  return create(options, [] { return oncely_options(); });
}

void oncely_options_free(oncely_options* options) { delete options; }

oncely_status oncely_options_set(oncely_options* options, const char* name, const char* value) {
  return guarded([&] {
    given(name, "name");
    try {
      set(*given(options, "options"), name, given(value, "value"));
    } catch (const Error& error) {
      refuse(in_quotes(name) + ": " + error.what());
    }
  });
}

oncely_status oncely_options_on_event(oncely_options* options, oncely_event_handler handler,
                                      void* context) {
  return guarded([&] {
    given(options, "options");
    options->tickets.on_event = [call = given(handler, "handler"), context](const Event& event) {
      call(context, static_cast<oncely_severity>(event.severity), to_string(event.kind),
           event.message.c_str());
    };
    options->snowflake.on_event = options->tickets.on_event;
  });
}

oncely_status oncely_options_cancel_when(oncely_options* options, oncely_cancel_check check,
                                         void* context) {
  return guarded([&] {
    given(options, "options");
    options->tickets.cancelled = [ask = given(check, "check"), context] {
      return ask(context) != 0;
    };
    options->snowflake.cancelled = options->tickets.cancelled;
  });
}
