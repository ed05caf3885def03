#pragma once

// A receipt leaves the service with a keyed hash, whose key is the namespace's identity. Every
// instance knows that key from the registry, and no client does. So a client can neither damage a
// receipt unnoticed, nor take it to another namespace.

#include <optional>
#include <string>
#include <string_view>

#include "protocol/receipt.hpp"
#include "protocol/records.hpp"

namespace oncely::server {

std::string seal(const Receipt& receipt, const Namespace& space);

/// Returns nothing if the receipt belongs to another namespace. One from the other side of a move
/// opens as an empty receipt, as do one of a later release and an empty text.
std::optional<Receipt> unseal(std::string_view sealed, const Namespace& space);

}  // namespace oncely::server
