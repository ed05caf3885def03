#include "protocol/receipt.hpp"
#include "protocol/wire.hpp"
#include "target.hpp"

namespace oncely::fuzz {
namespace {

void check_request(const auto& request, auto parse) {
  if (!request) {
    require(request.error().code() == ErrorCode::invalid_argument, "a bad request is bad input");
    return;
  }
  const auto again = parse(to_json(*request));
  require(again && to_json(*again) == to_json(*request), "a request reads back from its own bytes");
}

void check(std::string_view input) {
  const auto parse_grant = [](std::string_view json) { return parse_grant_request(json, false); };
  check_request(parse_grant(input), parse_grant);
  check_request(parse_block_request(input), parse_block_request);
  if (const auto receipt = decode_receipt(input)) {
    const auto again = decode_receipt(encode(*receipt));
    require(again && encode(*again) == encode(*receipt), "a receipt reads back from its own bytes");
  }
  const auto reply = parse_reply(input).value_or(ServiceReply());
  if (const auto& grant = reply.grant) {
    require(Tick() < grant->from && grant->from <= grant->until &&
                grant->until <= end_tick(grant->layout) && grant->node <= grant->layout.max_node(),
            "a grant lies inside its layout");
  }
  if (const Block block = reply.block.value_or(BlockTerms()).block; block.count > 0) {
    require(block.first > 0 && block.at(block.count - 1) <= Counter::largest_ticket,
            "a block holds only positive int64 values");
  }
}

const std::string asking =
    R"({"nonce":"a1","clock_ms":5,"host":"h","pid":7,"label":"l","receipt":"ff","age_ms":3,)"
    R"("first_unused":9,"wait_ms":200,"max_drift_ms":0,"first_node":1,"last_node":2})";
const std::string granting =
    R"({"nonce":"a","node":1,"from":5,"until":9,"continued":true,"valid_ms":9,"renew_ms":3,)"
    R"("drift_ticks":1,"offset_ms":-1,"layout":"default"})";

const Target target(
    "wire", check,
    {asking, granting, R"({"nonce":"a1","counter":"orders","count":1000,"namespace":"default"})",
     R"({"nonce":"a","first":"9223372036854775800","stride":2,"offset":1,"count":3})",
     R"({"code":"no_free_node","detail":"a\nb","revoked":true,"retry_ms":5,"floor_ms":9})",
     encode(Receipt{Holding{1, {2}, {3}, {3}, 4, {}, {}, "a.b", {"a.c", "a.d"}, "l", {}},
                    FloorCheck::Memory{"l", 1, {}, {}}, Drawing{"orders", 5, 1, 1}})});

}  // namespace
}  // namespace oncely::fuzz
