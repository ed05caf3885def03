#include "capi/boundary.hpp"

using namespace oncely;
using namespace oncely::capi;

oncely_status oncely_layout_parse(const char* text, oncely_layout** layout) {
  return create(layout, [&] { return Layout::parse(given(text, "text")).value(); });
}

void oncely_layout_free(oncely_layout* layout) { delete layout; }

oncely_status oncely_layout_decompose(const oncely_layout* layout, uint64_t id, int64_t* unix_ms,
                                      uint32_t* node, uint32_t* sequence) {
  return guarded([&] {
    const Parts parts = given(layout, "layout")->layout.decompose(Id(id));
    *given(unix_ms, "unix_ms") = parts.time().time_since_epoch().count();
    *given(node, "node") = parts.node();
    *given(sequence, "sequence") = parts.sequence();
  });
}

oncely_status oncely_layout_compose(const oncely_layout* layout, int64_t unix_ms, uint32_t node,
                                    uint32_t sequence, uint64_t* id) {
  return guarded([&] {
    const Id composed = given(layout, "layout")->layout.compose(wall_time(unix_ms), node, sequence);
    *given(id, "id") = composed.value();
  });
}

oncely_status oncely_layout_range(const oncely_layout* layout, int64_t from_ms, int64_t to_ms,
                                  uint64_t* first, uint64_t* last) {
  return guarded([&] {
    const auto range = given(layout, "layout")->layout.range(wall_time(from_ms), wall_time(to_ms));
    *given(first, "first") = range.first().value();
    *given(last, "last") = range.last().value();
  });
}

oncely_status oncely_id_parse(const char* text, uint64_t* id) {
  return guarded([&] { *given(id, "id") = Id::parse(given(text, "text")).value().value(); });
}

oncely_status oncely_id_partition(uint64_t id, uint64_t n, uint64_t* partition) {
  return guarded([&] { *given(partition, "partition") = oncely::partition(Id(id), n); });
}
