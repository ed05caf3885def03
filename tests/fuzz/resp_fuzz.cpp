#include <string>

#include "server/resp_parser.hpp"
#include "target.hpp"

namespace oncely::fuzz {
namespace {

using server::parse_resp;
using server::RespCommand;

void check(std::string_view text) {
  const RespCommand command = parse_resp(text);
  require(command.size <= text.size(), "a command lies within its input");
  require(command.error == nullptr || command.size == 0, "an error is never also a command");
  std::string flood(text);
  flood.resize(server::limits::resp_frame, '0');
  const RespCommand flooded = parse_resp(flood);
  require(flooded.size > 0 || flooded.error != nullptr, "a full frame is always decided");
  if (command.size == 0) return;
  for (std::size_t cut = 0; cut < command.size; ++cut) {
    const RespCommand part = parse_resp(text.substr(0, cut));
    require(part.size == 0 && part.error == nullptr, "a command may arrive in any pieces");
  }
  std::string again = '*' + std::to_string(command.count) + "\r\n";
  for (std::size_t i = 0; i < command.count; ++i) {
    const std::string word(command.words.at(i));
    again.append("$")
        .append(std::to_string(word.size()))
        .append("\r\n")
        .append(word)
        .append("\r\n");
  }
  const RespCommand reread = parse_resp(again);
  require(again.size() > server::limits::resp_frame ||
              (reread.size == again.size() && reread.words == command.words),
          "a command reads back from its own encoding");
}

const Target target("resp", check,
                    {"*1\r\n$7\r\nID.NEXT\r\n", "*2\r\n$8\r\nID.BATCH\r\n$2\r\n10\r\nPING\r\n",
                     "ID.NEXT  uuid7\n", "*0\r\n", "*1\r\n$0\r\n\r\n", "*-1\r\n", "*17\r\n"});

}  // namespace
}  // namespace oncely::fuzz
