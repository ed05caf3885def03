#include <oncely/ticket.hpp>

#include <ostream>

#include "diagnostics/try.hpp"
#include "text/streams.hpp"

namespace oncely {

Result<Ticket> Ticket::parse(std::string_view text) noexcept {
  const std::uint64_t value = TRY(Id::parse(text)).value();
  if (value <= INT64_MAX) return Ticket(value);
  return Error::fixed(ErrorCode::invalid_id, "no ticket is above 9223372036854775807")
      .with_position(0);
}

char* Ticket::to_chars(char* out) const noexcept { return Id(value_).to_chars(out); }

std::string Ticket::to_string() const { return std::to_string(value_); }

std::ostream& operator<<(std::ostream& out, Ticket ticket) { return out << ticket.to_string(); }

std::istream& operator>>(std::istream& in, Ticket& ticket) { return read_word(in, ticket); }

}  // namespace oncely
