#include <oncely/layout.hpp>

#include "target.hpp"

namespace oncely::fuzz {
namespace {

void check(std::string_view text) {
  const auto layout = Layout::parse(text);
  if (!layout) return;
  for (const std::string& written : {layout->spec(), layout->name()}) {
    const auto again = Layout::parse(written);
    require(again && *again == *layout, "a layout reads back from its spec and from its name");
  }
  std::uint64_t used = 0;
  for (const Layout::Field& field : layout->fields()) {
    const std::uint64_t bits = field.of(Id(UINT64_MAX)) << field.shift;
    require(bits != 0 && (used & bits) == 0, "no field is empty or overlaps another");
    used |= bits;
  }
  require((used & (used + 1)) == 0, "the fields leave no gap");
  require(layout->end() > layout->epoch(), "a layout ends after its epoch");
  if (!layout->mintable()) return;
  const Parts last(layout->end() - layout->tick(), layout->max_node(), 1);
  const Id id = layout->compose(last);
  require(id.to_int64() > 0 && layout->decompose(id) == last, "its last tick makes a sound ID");
}

const Target target("layouts", check,
                    {"twitter", "mastodon", "time:41,node:13,sequence:10,epoch=2024-01-01,tick=1ms",
                     "time:39,sequence:8,datacenter:8,worker:8,tick=10ms,epoch=1409529600",
                     "time:1,shard:24,sequence:31,tick=1m", "time:48,hash:16", "seata", "tiktok",
                     "baidu,time:29,node:21,epoch=2016-09-20,tick=2s",
                     "time:9,node:1,sequence:1,epoch=32767-12-31T23:00-02"});

}  // namespace
}  // namespace oncely::fuzz
