#include "capi/options.hpp"

#include "capi/boundary.hpp"
#include "diagnostics/reporting.hpp"
#include "text/strings.hpp"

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
      const Option option = find_option(name).value();
      const auto parse = [&](auto scratch) {
        set_option(option, given(value, "value"), scratch).value();
      };
      option.snowflake.parse ? parse(SnowflakeOptions()) : parse(TicketsOptions());
      given(options, "options");
      std::erase_if(options->texts, [&](const auto& old) { return old.first.name == name; });
      options->texts.emplace_back(option, value);
    } catch (const Error& error) {
      bad_argument(in_quotes(name) + ": " + error.what()).raise();
    }
  });
}

oncely_status oncely_options_on_event(oncely_options* options, oncely_event_handler handler,
                                      void* context) {
  return guarded([&] {
    given(options, "options");
    options->on_event = [call = given(handler, "handler"), context](const Event& event) {
      call(context, static_cast<oncely_severity>(event.severity), to_string(event.kind),
           event.message.c_str());
    };
  });
}

oncely_status oncely_options_cancel_when(oncely_options* options, oncely_cancel_check check,
                                         void* context) {
  return guarded([&] {
    given(options, "options");
    options->cancelled = [ask = given(check, "check"), context] { return ask(context) != 0; };
  });
}
