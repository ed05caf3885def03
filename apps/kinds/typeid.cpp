#include <oncely/typeid.hpp>

#include "kinds/wide_format.hpp"

namespace oncely {
namespace {

/// A TypeID without a prefix is the text of a ULID too, and is read as one.
bool resembles_typeid(std::string_view text) {
  return text.size() > 24 && text.find('_') != std::string_view::npos;
}

Result<IdWords> parse(std::string_view text) {
  return words_of(TRY(TypeId::parse(text)).uuid().bytes());
}

bool decode(std::string_view text, const Layout& /*layout*/, DecodedId& decoded) {
  const auto id = TypeId::parse(text);
  if (id) decoded = {words_of(id->uuid().bytes()), id->time(), std::nullopt};
  return id.has_value();
}

void inspect_typeid(const Uuid& id, const ReadingContext& context, Inspection& result) {
  result.words.emplace_back("uuid", id.to_string());
  find_format("uuid")->inspect({nullptr, words_of(id.bytes())}, context, result);
}

Result<void> check_prefix(std::string_view prefix) {
  TRY(TypeId::make(prefix, Uuid()));
  return {};
}

void mint(std::size_t count, const MintOptions& options, const IdSink& sink) {
  std::array<char, TypeId::max_chars> text{};
  mint_in_batches<Uuid, fill_uuid7, fill_uuid7_at>(count, options, [&](std::span<Uuid> uuids) {
    for (const Uuid& uuid : uuids) {
      sink({text.data(), TypeId::make(options.argument, uuid)->to_chars(text.data())});
    }
  });
}

Result<TextRange> range(const Kind& /*kind*/, const RangeRequest& request) {
  TRY(check_prefix(request.argument));
  const auto ids = type_id_range(request.argument, request.from, request.to, request.slack);
  if (ids.empty())
    return empty_range("kind typeid", wide::unix_ms_field.time_of(0), wide::unix_ms_field.end());
  return TextRange{ids.first().to_string(), ids.last().to_string(), SqlType::text,
                   request.argument.empty()
                       ? "no prefix was given, so this range holds only TypeIDs that have none"
                       : ""};
}

}  // namespace

Format typeid_format() {
  Format format = wide_format<Uuid, inspect_typeid>("typeid", "a TypeID", "");
  format.prefixed = format.distinctive = true;
  format.resembles = resembles_typeid;
  format.parse = parse;
  format.decode = decode;
  format.to_text = [](const IdWords& words) {
    return TypeId::make("", value_of<Uuid>(words))->to_string();
  };
  format.word_names = {"uuid"};
  const Kind::Parameter prefix{.name = "prefix",
                               .value = "NAME",
                               .help = "For typeid: what the ID is for, such as user",
                               .check = check_prefix};
  format.kinds = {
      {.name = "typeid", .parameter = prefix, .backfills = true, .mint = mint, .range = range}};
  return format;
}

}  // namespace oncely
