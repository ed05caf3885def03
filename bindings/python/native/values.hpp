#pragma once

// Bindings for layouts, the wide kinds and masking. Times are passed as Unix milliseconds.

#include <oncely/ids.hpp>
#include <oncely/layout.hpp>
#include <oncely/mask.hpp>
#include <oncely/ticket.hpp>

#include <pybind11/pybind11.h>

#include <algorithm>
#include <array>
#include <vector>

#include "errors.hpp"
#include "layout/ranges.hpp"

namespace oncely::python {

using std::chrono::milliseconds;

inline WallTime time_at(std::int64_t unix_ms) { return WallTime(milliseconds(unix_ms)); }
inline std::int64_t unix_ms_of(WallTime time) { return time.time_since_epoch().count(); }

/// The objects needed to build a uuid.UUID without its slow `__init__`. They are never released.
struct UuidParts {
  py::handle type, int_name, is_safe_name, unknown;
};
inline UuidParts uuid_parts;

inline py::object owned(PyObject* object) {
  if (object == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(object);
}

inline py::object object_of(const Uuid& id) {
  auto* type = reinterpret_cast<PyTypeObject*>(uuid_parts.type.ptr());
  py::object uuid = owned(type->tp_alloc(type, 0));
  const py::object number = owned(_PyLong_FromByteArray(id.bytes().data(), 16, 0, 0));
  if (PyObject_GenericSetAttr(uuid.ptr(), uuid_parts.int_name.ptr(), number.ptr()) != 0 ||
      PyObject_GenericSetAttr(uuid.ptr(), uuid_parts.is_safe_name.ptr(),
                              uuid_parts.unknown.ptr()) != 0) {
    throw py::error_already_set();
  }
  return uuid;
}

inline py::object object_of(Id id) { return py::int_(id.value()); }
inline py::object object_of(Ticket ticket) { return py::int_(ticket.value()); }

template <typename Value>
py::object object_of(const Value& id) {
  std::array<char, Value::max_chars> text{};
  return py::str(text.data(), static_cast<std::size_t>(id.to_chars(text.data()) - text.data()));
}

template <typename Value>
py::tuple ends_of(Range<Value> range) {
  return py::make_tuple(object_of(range.first()), object_of(range.last()));
}

/// Makes a list of `count` IDs, a piece at a time, so that Ctrl-C can end a long batch.
template <typename Value, typename Fill>
py::list list_of(std::size_t count, Fill fill) {
  constexpr std::size_t piece = 65536;
  py::list list;
  std::vector<Value> values;
  for (; count > 0; count -= values.size()) {
    values.resize(std::min(count, piece));
    fill(std::span(values));
    for (const Value& value : values) list.append(object_of(value));
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }
  return list;
}

template <typename Value>
void bind_batch(py::module_& module, const char* name, void (*fill)(std::span<Value>)) {
  module.def(name, [fill](std::size_t count) { return list_of<Value>(count, fill); });
}

template <auto Mint>
PyObject* mint(PyObject* /*module*/, PyObject* /*unused*/) {
  return translating([] { return object_of(Mint()).release().ptr(); });
}

template <typename Value, auto MintAt, auto FillAt, auto RangeOf>
void bind_kind(py::module_& module, const std::string& name) {
  module.def((name + "_at").c_str(),
             [](std::int64_t time) { return object_of(MintAt(time_at(time))); });
  module.def((name + "_at_batch").c_str(), [](std::size_t count, std::int64_t time) {
    return list_of<Value>(count, [time](std::span<Value> ids) { FillAt(ids, time_at(time)); });
  });
  module.def((name + "_range").c_str(), [](std::int64_t from, std::int64_t to) {
    return ends_of(RangeOf(time_at(from), time_at(to), {}));
  });
  module.def((name + "_time").c_str(), [](std::string_view text) {
    const std::optional<WallTime> time = Value::parse(text)->time();
    if (!time) {
      Error::fixed(ErrorCode::invalid_id, "only UUIDs of versions 1, 6 and 7 hold a time").raise();
    }
    return unix_ms_of(*time);
  });
}

inline void bind_wide(py::module_& module) {
  const auto uuid = py::module_::import("uuid");
  uuid_parts = {py::object(uuid.attr("UUID")).release(),
                owned(PyUnicode_InternFromString("int")).release(),
                owned(PyUnicode_InternFromString("is_safe")).release(),
                py::object(uuid.attr("SafeUUID").attr("unknown")).release()};
  static std::array<PyMethodDef, 7> functions{{
      {"uuid4", mint<uuid4>, METH_NOARGS, "uuid4()\n--\n\nA random UUID."},
      {"uuid7", mint<uuid7>, METH_NOARGS,
       "uuid7()\n--\n\nA UUID that sorts by time, and after every earlier one of this process."},
      {"uuid7_precise", mint<uuid7_precise>, METH_NOARGS,
       "uuid7_precise()\n--\n\nA UUID of version 7 that also holds the fraction of its "
       "millisecond."},
      {"ulid", mint<ulid>, METH_NOARGS, "ulid()\n--\n\nA ULID, in no order within a millisecond."},
      {"monotonic_ulid", mint<monotonic_ulid>, METH_NOARGS,
       "monotonic_ulid()\n--\n\nA ULID above every earlier one of this process. Easy to guess."},
      {"ksuid", mint<ksuid>, METH_NOARGS, "ksuid()\n--\n\nA KSUID, in no order within a second."},
      {},
  }};
  if (PyModule_AddFunctions(module.ptr(), functions.data()) != 0) throw py::error_already_set();
  bind_batch(module, "uuid4_batch", fill_uuid4);
  bind_batch(module, "uuid7_batch", fill_uuid7);
  bind_batch(module, "uuid7_precise_batch", fill_uuid7_precise);
  bind_batch(module, "ulid_batch", fill_ulid);
  bind_batch(module, "monotonic_ulid_batch", fill_monotonic_ulid);
  bind_batch(module, "ksuid_batch", fill_ksuid);
  bind_kind<Uuid, uuid7_at, fill_uuid7_at, uuid7_range>(module, "uuid7");
  bind_kind<Ulid, ulid_at, fill_ulid_at, ulid_range>(module, "ulid");
  bind_kind<Ksuid, ksuid_at, fill_ksuid_at, ksuid_range>(module, "ksuid");
  module.def("typeid", [](std::string_view prefix) { return object_of(type_id(prefix)); });
  module.def("typeid_format", [](std::string_view prefix, std::string_view hex) {
    return object_of(TypeId::make(prefix, Uuid::parse(hex).value()).value());
  });
  module.def("typeid_parse", [](std::string_view text) {
    const TypeId id = TypeId::parse(text).value();
    return py::make_tuple(id.prefix(), object_of(id.uuid()));
  });
  module.def("reseed", reseed, "Discards buffered randomness, as each new millisecond does.");
}

inline void bind_layout(py::module_& module) {
  py::class_<Layout>(module, "Layout")
      .def(py::init([](std::string_view text) { return Layout::parse(text).value(); }))
      .def("name", &Layout::name)
      .def("times",
           [](const Layout& layout) {
             return py::make_tuple(unix_ms_of(layout.epoch()), layout.tick().count(),
                                   unix_ms_of(layout.end()));
           })
      .def("decompose",
           [](const Layout& layout, std::uint64_t id) {
             const Parts parts = layout.decompose(Id(id));
             return py::make_tuple(unix_ms_of(parts.time()), parts.node(), parts.sequence());
           })
      .def("compose",
           [](const Layout& layout, std::int64_t time, std::uint32_t node, std::uint32_t sequence) {
             return layout.compose(time_at(time), node, sequence).value();
           })
      .def("range", [](const Layout& layout, std::int64_t from, std::int64_t to) {
        check_has_ranges(layout).value();
        return ends_of(layout.range(time_at(from), time_at(to)));
      });
  module.def("parse_id", [](std::string_view text) { return Id::parse(text)->value(); });
  module.def("to_base32", [](std::uint64_t id) { return Id(id).to_base32(); });
  module.def("from_base32", [](std::string_view text) { return Id::parse_base32(text)->value(); });
  module.def("partition", [](std::uint64_t id, std::uint64_t n) { return partition(Id(id), n); });
}

inline void bind_masker(py::module_& module) {
  py::class_<Masker>(module, "Masker")
      .def_static("parse", [](std::string_view keys) { return Masker::parse(keys).value(); })
      .def_static("open", &Masker::open)
      .def_static("new_key", &Masker::new_key)
      .def("mask", [](const Masker& masker, std::uint64_t id) { return masker.mask(Id(id)); })
      .def("unmask", [](const Masker& masker, std::string_view token) {
        return masker.unmask(token).value();
      });
}

}  // namespace oncely::python
