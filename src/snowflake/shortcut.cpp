#include <oncely/shortcut.hpp>

namespace oncely::detail {
namespace {

constinit std::atomic<std::uint64_t> owners{0};

}  // namespace

constinit thread_local Shortcuts shortcuts{};

// Two shared libraries can each hold a copy of Oncely, and yet share `shortcuts` or pass a
// generator between them. So each copy counts from a place of its own.
ShortcutOwner::ShortcutOwner() noexcept
    : number_(mix(reinterpret_cast<std::uintptr_t>(&owners)) + ++owners) {}

}  // namespace oncely::detail
