#pragma once

#include <oncely/ids.hpp>

#include "kinds/inspection.hpp"

namespace oncely {

/// Each fills in what its kind has to tell.
void inspect_wide(Inspection& result, const Uuid& id);
void inspect_wide(Inspection& result, const Ulid& id);
void inspect_wide(Inspection& result, const Ksuid& id);

}  // namespace oncely
