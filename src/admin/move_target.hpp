#pragma once

// The first steps of a move link the two sides, and create the new side with every node barred.

#include "admin/editor.hpp"

namespace oncely {

Link link_to(const Editor& editor);

/// Returns whether `link` names the namespace of `editor`.
inline bool names(const std::optional<Link>& link, const Editor& editor) {
  return link && link->identity == editor.space().identity;
}

/// Opens the namespace that `access` leads to, if that has taken over from `from` for good.
std::optional<Editor> successor_of(const Editor& from, const Access& access);

/// Returns the error for a side of a move that cannot be found. `flag` ends the move without it.
Error side_is_gone(const NamespaceLocation& location, std::string_view flag);

/// Links `from` to the namespace that `access` leads to, creates that namespace if need be, and
/// opens it. It fails if that namespace is in use for anything else.
Result<Editor> open_target(Editor& from, const Access& access);

}  // namespace oncely
