#pragma once

// Includes the generators and every kind of ID. Each header below is the manual of its part.

#include <oncely/error.hpp>
#include <oncely/event.hpp>
#include <oncely/id.hpp>
#include <oncely/ids.hpp>
#include <oncely/layout.hpp>
#include <oncely/result.hpp>
#include <oncely/snowflake.hpp>
#include <oncely/snowflake_pool.hpp>
#include <oncely/ticket.hpp>
#include <oncely/tickets.hpp>
#include <oncely/version.hpp>
