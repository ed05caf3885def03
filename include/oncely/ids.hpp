#pragma once

// The part of Oncely that needs no registry. To use it, link the CMake target oncely::ids.

#include <oncely/error.hpp>
#include <oncely/id.hpp>
#include <oncely/ksuid.hpp>
#include <oncely/layout.hpp>
#include <oncely/mask.hpp>
#include <oncely/reseed.hpp>
#include <oncely/result.hpp>
#include <oncely/typeid.hpp>
#include <oncely/ulid.hpp>
#include <oncely/uuid.hpp>
#include <oncely/version.hpp>
