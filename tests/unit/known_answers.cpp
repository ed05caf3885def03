#include "unit/known_answers.hpp"

#include <fstream>
#include <iostream>
#include <sstream>

#include "text/strings.hpp"

namespace oncely {
namespace {

// These answers were worked out from the specifications with Python's integers, and with none of
// Oncely's code. The comment on each table gives the arithmetic. Most rows use the Unix time
// ms = 1777777777777, and the random fields hold arbitrary bits.
//
//     digits = lambda n, alphabet, width: "".join(
//         alphabet[n // len(alphabet) ** i % len(alphabet)] for i in reversed(range(width)))

// RFC 9562: the value is `high48 << 80 | version << 76 | middle12 << 64 | 2 << 62 | low62`. Version
// 7 has ms in high48. Versions 1 and 6 count t = (ms + 12219292800000) * 10000 + a fraction.
// Version 1 stores bits 31-0, 47-32 and 59-48 of t in that order, and version 6 stores t from the
// top down. The last two rows have the variant bits 3 and 1 in place of 2, so they have no version.
constexpr const char* uuids = R"(
text|version|unix_ms
84d8651f-469d-11f1-b980-7785afee48bb|1|1777777777777
12E88271-1DD2-11B2-8B73-EEAED59C009D|1|-1001
1f1469d8-4d86-651f-9972-65a1a25aefc6|6|1777777777777
ffffffff-ffff-6fff-830f-af0934f4f8e4|6|103072857660684
019debd0-1c71-7dea-b833-7b88ca046dea|7|1777777777777
00000000-0001-7fff-89d7-248a82d9f111|7|1
FFFFFFFF-FFFE-7000-A4AC-ED233C9AFE29|7|281474976710654
019debd0-1c71-4123-aa28-3b71e64db123|4|
019debd0-1c71-85d7-b926-f1a5a7e765d7|8|
019debd0-1c71-77b7-cf59-6eab2e1857b7|none|
019debd0-1c71-7d7a-54af-433164480d7a|none|
)";

// The value is `ms << 80 | random80`, and its text is
// `digits(value, "0123456789ABCDEFGHJKMNPQRSTVWXYZ", 26)`.
constexpr const char* ulids = R"(
text|hex|unix_ms
01KQNX073H43NYSRD4GDDS7XQG|019debd01c7120ebece1a4835b93f6f0|1777777777777
00000000010000000000000001|00000000000100000000000000000001|1
7ZZZZZZZZY1123STB2PENXCF2T|fffffffffffe08443ce962b3abd63c5a|281474976710654
6789ABCDEFGHJKMNPQRSTVWXYZ|c74254b635cf84653a56d7c675be77df|219087702996431
)";

// The value is `(seconds - 1400000000) << 128 | random128`, and its text is 27 digits of the
// alphabet 0-9, A-Z, a-z. The last row is 62 ** 26 - 1.
constexpr const char* ksuids = R"(
text|hex|unix_s
3DCEiNSXIrJbEdasJQznZWRkgEj|16846e7150d46c148134290feba80f8236c83db9|1777777777
000007n42DGM5Tflk9n8mt7Fhd7|000000010000000000000000000000000000003d|1400000001
aWgEPJm6bKmt6tJOOtbJy5BJm4Y|fffffffeb80068034a659a9ad44991b08c58f2d2|5694967294
0zzzzzzzzzzzzzzzzzzzzzzzzzz|07022c893992ddb9c9b6e9d65ce5444303ffffff|1517582985
)";

// With each layout's published epoch and widths, the ID is
// `(ms - epoch) << (node_bits + sequence_bits) | node << sequence_bits | sequence`. Sonyflake's is
// `(ms - epoch) // 10 << 24 | sequence << 16 | node`, and Mastodon's is `ms << 16 | 0xbeef`.
constexpr const char* snowflakes = R"(
layout|id|unix_ms|node|sequence
default|309164571215182506|1777777777777|683|2730
twitter|2050774754901618689|1777777777777|1023|1
discord|1500333485439721471|1777777777777|33|4095
instagram|3888604300921797121|1777777777777|8190|513
tsid|838613242856081409|1777777777777|512|2049
sonyflake|617817922013866957|1777777777770|43981|129
sonyflake2|70612244957866957|1777777777770|43981|129
mastodon|116508444444442351|1777777777777||
)";

// Each text is a good one from above with one fault: a wrong length, a misplaced or foreign
// character, or a value that was pushed past its width by adding 2 ** 128, 2 ** 160 or 2 ** 63.
// One row is 2 ** 64 + 5. Libraries disagree on the "policy" rows: Oncely accepts a UUID with no
// dashes or with an unassigned version, and refuses the letter O in a ULID.
constexpr const char* bad_texts = R"(
kind|text
uuid|019debd0-1c71-7dea-b833-7b88ca046de
uuid|019debd0-1c71-7dea-b833-7b88ca046dea0
uuid|019debd-01c71-7dea-b833-7b88ca046dea
uuid|019debd0-1c71-7dea-bg33-7b88ca046dea
uuid|{019debd0-1c71-7dea-b833-7b88ca046dea
uuid-policy|019debd01c717deab8337b88ca046dea
uuid-policy|019debd0-1c71-c000-ba29-ac7ddfca9940
ulid|81KQNX073H43NYSRD4GDDS7XQG
ulid|01KQNX073H43NYSRD4GDDS7XQ
ulid|01KQNX073H43NYSRD4GDDS7XQG0
ulid|01KQNX073H43NYSRD4GDDS7XQU
ulid-policy|O1KQNX073H43NYSRD4GDDS7XQG
ksuid|djsT7rDZCdyCuW1rYq4PXT8ioFF
ksuid|3DCEiNSXIrJbEdasJQznZWRkgE
ksuid|3DCEiNSXIrJbEdasJQznZWRkgE_
snowflake|18446744073709551621
snowflake|-2050774754901618689
snowflake-twitter|11274146791756394497
)";

void add_rows(std::istream& table, char separator, std::vector<Row>& rows) {
  std::string header;
  std::getline(table >> std::ws, header);
  const auto names = split(header, separator);
  for (std::string line; std::getline(table, line);) {
    const auto cells = split(line, separator);
    Row& row = rows.emplace_back();
    for (std::size_t i = 0; i < names.size(); ++i) row[std::string(names[i])] = cells.at(i);
  }
}

}  // namespace

std::vector<Row> known_answers(const std::string& file) {
  const std::map<std::string, const char*> tables{{"uuid.tsv", uuids},
                                                  {"ulid.tsv", ulids},
                                                  {"ksuid.tsv", ksuids},
                                                  {"snowflake.tsv", snowflakes},
                                                  {"invalid.tsv", bad_texts}};
  std::vector<Row> rows;
  std::istringstream worked_out(tables.at(file));
  add_rows(worked_out, '|', rows);

  const std::string path = "../shared/vectors/" + file;
  std::ifstream published(path);
  if (!published) std::cout << path << " is not there, so only our own answers are checked\n";
  add_rows(published, '\t', rows);
  return rows;
}

}  // namespace oncely
