#include "capi/boundary.hpp"
#include "layout/ranges.hpp"

using namespace oncely;
using namespace oncely::capi;

namespace {

const Layout& layout_of(const oncely_layout* handle) { return given(handle, "layout")->layout; }

}  // namespace

oncely_status oncely_layout_parse(const char* text, oncely_layout** layout) {
  return create(layout, [&] { return Layout::parse(given(text, "text")).value(); });
}

void oncely_layout_free(oncely_layout* layout) { delete layout; }

// The names of presets and of fields view string literals, so each ends with a NUL.
const char* oncely_layout_preset(size_t index) {
  const char* name = nullptr;
  guarded([&] {
    if (const auto names = Layout::presets(); index < names.size()) name = names[index].data();
  });
  return name;
}

oncely_status oncely_layout_with_datacenter_bits(const oncely_layout* layout, int bits,
                                                 oncely_layout** split) {
  return create(split, [&] { return layout_of(layout).with_datacenter_bits(bits).value(); });
}

oncely_status oncely_layout_name(const oncely_layout* layout, char* text, size_t size) {
  return guarded(
      [&] { write_text(layout_of(layout).name(), text, size, ONCELY_LAYOUT_TEXT_SIZE); });
}

oncely_status oncely_layout_spec(const oncely_layout* layout, char* text, size_t size) {
  return guarded(
      [&] { write_text(layout_of(layout).spec(), text, size, ONCELY_LAYOUT_TEXT_SIZE); });
}

oncely_status oncely_layout_stat(const oncely_layout* layout, const char* name, int64_t* value) {
  return guarded([&] {
    const Layout& its = layout_of(layout);
    *given(value, "value") = pick(name, {{"epoch_ms", its.epoch().time_since_epoch().count()},
                                         {"tick_ms", its.tick().count()},
                                         {"end_ms", its.end().time_since_epoch().count()},
                                         {"mintable", its.mintable()},
                                         {"max_node", its.max_node()},
                                         {"time_bits", its.time_bits()},
                                         {"node_bits", its.node_bits()},
                                         {"sequence_bits", its.sequence_bits()},
                                         {"time_shift", its.time_shift()},
                                         {"node_shift", its.node_shift()},
                                         {"sequence_shift", its.sequence_shift()},
                                         {"field_count", its.fields().size()}});
  });
}

oncely_status oncely_layout_field(const oncely_layout* layout, size_t index, const char** name,
                                  int* bits, int* shift) {
  return guarded([&] {
    const auto fields = layout_of(layout).fields();
    if (index >= fields.size()) {
      Error::fixed(ErrorCode::invalid_argument, "index must be below the layout's field_count")
          .raise();
    }
    *given(name, "name") = fields[index].name.data();
    *given(bits, "bits") = fields[index].bits;
    *given(shift, "shift") = fields[index].shift;
  });
}

oncely_status oncely_layout_lifetime_used(const oncely_layout* layout, int64_t unix_ms,
                                          double* share) {
  return guarded(
      [&] { *given(share, "share") = layout_of(layout).lifetime_used(wall_time(unix_ms)); });
}

oncely_status oncely_layout_same_bits(const oncely_layout* layout, const oncely_layout* other,
                                      int* same) {
  return guarded([&] { *given(same, "same") = layout_of(layout).same_bits(layout_of(other)); });
}

oncely_status oncely_layout_decompose(const oncely_layout* layout, uint64_t id, int64_t* unix_ms,
                                      uint32_t* node, uint32_t* sequence) {
  return guarded([&] {
    const Parts parts = layout_of(layout).decompose(Id(id));
    *given(unix_ms, "unix_ms") = parts.time().time_since_epoch().count();
    *given(node, "node") = parts.node();
    *given(sequence, "sequence") = parts.sequence();
  });
}

oncely_status oncely_layout_compose(const oncely_layout* layout, int64_t unix_ms, uint32_t node,
                                    uint32_t sequence, uint64_t* id) {
  return guarded([&] {
    const Id composed = layout_of(layout).compose(wall_time(unix_ms), node, sequence);
    *given(id, "id") = composed.value();
  });
}

oncely_status oncely_layout_range(const oncely_layout* layout, int64_t from_ms, int64_t to_ms,
                                  uint64_t* first, uint64_t* last) {
  return guarded([&] {
    check_has_ranges(layout_of(layout)).value();
    const auto range = layout_of(layout).range(wall_time(from_ms), wall_time(to_ms));
    *given(first, "first") = range.first().value();
    *given(last, "last") = range.last().value();
  });
}

oncely_status oncely_id_parse(const char* text, uint64_t* id) {
  return guarded([&] { *given(id, "id") = Id::parse(given(text, "text")).value().value(); });
}

oncely_status oncely_id_format_base32(uint64_t id, char* text, size_t size) {
  return guarded([&] { write_text(Id(id).to_base32(), text, size, ONCELY_BASE32_TEXT_SIZE); });
}

oncely_status oncely_id_parse_base32(const char* text, uint64_t* id) {
  return guarded([&] { *given(id, "id") = Id::parse_base32(given(text, "text"))->value(); });
}

oncely_status oncely_id_partition(uint64_t id, uint64_t n, uint64_t* partition) {
  return guarded([&] { *given(partition, "partition") = oncely::partition(Id(id), n); });
}
