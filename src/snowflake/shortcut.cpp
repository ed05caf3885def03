#include <oncely/shortcut.hpp>

namespace oncely::detail {
namespace {

constinit std::atomic<std::uint64_t> last_owner{0};

}  // namespace

constinit thread_local Shortcuts shortcuts{};

ShortcutOwner::ShortcutOwner() noexcept : number_(++last_owner) {}

}  // namespace oncely::detail
