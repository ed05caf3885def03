#pragma once

#include <oncely/oncely.h>
#include <oncely/snowflake.hpp>
#include <oncely/tickets.hpp>

#include <string>

struct oncely_options {
  oncely::SnowflakeOptions snowflake;
  oncely::TicketsOptions tickets;
  // The name of an option that was set and suits one kind alone, if there is one.
  std::string snowflake_only;
  std::string tickets_only;
};

namespace oncely::capi {

/// The defaults for null. They throw if an option of the other kind was set.
SnowflakeOptions snowflake_options(const oncely_options* options);
TicketsOptions tickets_options(const oncely_options* options);

}  // namespace oncely::capi
