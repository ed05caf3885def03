// Prints each type through std::format if WITH_STD_FORMAT is defined, and else through fmt.

#include <oncely/format.hpp>
#include <oncely/snowflake.hpp>

#include <cstdio>

#ifdef WITH_STD_FORMAT
namespace library = std;
#else
namespace library = fmt;
#endif

namespace oncely {
struct NewKind {
  static constexpr std::size_t max_chars = 3;
  char* to_chars(char* out) const noexcept { return out + std::string_view("new").copy(out, 3); }
};
}  // namespace oncely

struct AnotherLibrarysId {
  static constexpr std::size_t max_chars = 3;
  char* to_chars(char* out) const noexcept { return out; }
};
static_assert(!std::is_default_constructible_v<library::formatter<AnotherLibrarysId>>);

int main() {
  using namespace oncely;
  for (const std::string& line : {
           library::format("{}|{:6}|{:0>6}|{:*^{}}", Id(UINT64_MAX), Id(42), Ticket(7), Id(1), 5),
           library::format("{:>37}|{:.<27}|{}", Uuid::max(), Ulid(), Ksuid()),
           library::format("{:>8}|{}", Layout(), *Layout::parse("time:40,node:3,sequence:9")),
           library::format("{:-<5}|{:>8}", NewKind(), SnowflakeOptions().namespace_name),
       }) {
    std::puts(line.c_str());
  }
}
