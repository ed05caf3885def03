#pragma once

#include <oncely/snowflake_pool.hpp>
#include <oncely/tickets.hpp>

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <map>
#include <memory>

#include "errors.hpp"
#include "events.hpp"
#include "options/table.hpp"
#include "values.hpp"
#include "waiting.hpp"

namespace oncely::python {

/// Destroying a generator closes it, which can take 3 s, so the GIL is released meanwhile.
struct Closer {
  template <typename Generator>
  void operator()(Generator* generator) const {
    const WithoutGil released;
    delete generator;
  }
};

template <typename Generator>
using Binding = py::class_<Generator, std::unique_ptr<Generator, Closer>>;

template <typename Generator>
using ValueOf = decltype(std::declval<Generator&>().next());

/// Fills `values`, and releases the GIL only if it has to wait.
template <typename Generator>
void fill(Generator& generator, std::span<ValueOf<Generator>> values) {
  const Filled filled = generator.try_fill(values);
  if (!filled.error) return;
  if (filled.error->code() == ErrorCode::closed) filled.error->raise();
  // This may be a forked child, about to claim a node that it must log about and release.
  py::module_::import("oncely._process").attr("attend")();
  interruptibly([&] { generator.fill(values.subspan(filled.count)); });
}

/// Returns null if `__init__` failed. The cast of pybind11 would return raw memory in that case.
template <typename Generator>
Generator* find_generator(PyObject* self) {
  auto* instance = reinterpret_cast<py::detail::instance*>(self);
  if (!instance->simple_layout) {
    const auto held = instance->get_value_and_holder(py::detail::get_type_info(typeid(Generator)));
    return held.holder_constructed() ? held.template value_ptr<Generator>() : nullptr;
  }
  if (!instance->simple_holder_constructed) return nullptr;
  return static_cast<Generator*>(instance->simple_value_holder[0]);
}

template <typename Generator>
Generator& generator_of(PyObject* self) {
  Generator* generator = find_generator<Generator>(self);
  if (generator == nullptr)
    Error::fixed(ErrorCode::closed, "the generator was never opened").raise();
  return *generator;
}

/// Checks the type of `self`, which pybind11 does not do when a method takes it as a handle.
template <typename Generator>
PyObject* own(py::handle self) {
  if (!py::isinstance<Generator>(self)) throw py::type_error("this is another kind of object");
  return self.ptr();
}

template <typename Generator>
PyObject* next(PyObject* self, PyObject* /*unused*/) {
  return translating([self] {
    ValueOf<Generator> value;
    fill(generator_of<Generator>(self), std::span(&value, 1));
    return PyLong_FromUnsignedLongLong(value.value());
  });
}

template <typename Generator>
py::list batch(py::handle self, std::size_t count) {
  auto& generator = generator_of<Generator>(own<Generator>(self));
  return list_of<ValueOf<Generator>>(count, [&](auto values) { fill(generator, values); });
}

template <typename Generator>
PyObject* try_next(PyObject* self, PyObject* /*unused*/) {
  return translating([self] {
    return PyLong_FromUnsignedLongLong(generator_of<Generator>(self).try_next()->value());
  });
}

/// Waits on this thread without the GIL, until it has an ID or another thread sets `stop`.
template <typename Generator>
std::uint64_t next_until(py::handle self, const Stop& stop) {
  auto& generator = generator_of<Generator>(own<Generator>(self));
  const WithoutGil released;
  const Stop::Scope scope(stop);
  return generator.next().value();
}

template <typename Generator>
Binding<Generator> bind_generator(py::module_& module, const char* name) {
  static std::array<PyMethodDef, 2> methods{{
      {"next", next<Generator>, METH_NOARGS,
       "next($self, /)\n--\n\nReturns a number that was never given before."},
      {"try_next", try_next<Generator>, METH_NOARGS,
       "try_next($self, /)\n--\n\nIs like next, but raises the refusal where next would wait."},
  }};
  Binding<Generator> type(module, name);
  for (PyMethodDef& method : methods) {
    type.attr(method.ml_name) =
        owned(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(type.ptr()), &method));
  }
  type.def("_next_until", next_until<Generator>);
  type.def("_batch", batch<Generator>).def("_close", [](py::handle self) {
    auto* generator = find_generator<Generator>(own<Generator>(self));
    const WithoutGil released;
    if (generator != nullptr) generator->close();
  });
  return type;
}

/// Lists the generator's rows of the table of options, as `_native.pyi` describes them.
template <typename Options>
py::list option_rows() {
  py::list rows;
  for (const Option& row : options_of<Options>()) {
    rows.append(py::make_tuple(row.name, row.keyword, row.value, row.member<Options>().optional,
                               row.bounds.most, row.choices));
  }
  return rows;
}

using Texts = std::map<std::string, std::string>;

template <typename Options>
Options options_from(const Texts& texts) {
  Options options;
  for (const auto& [name, text] : texts) {
    // Keywords have no order, so `node` must not clear `nodes` as it does in `set_option`.
    const Option option = *find_option(name);
    option.member<Options>().parse(option, text, options).value();
  }
  options.on_event = EventQueue::push;
  options.cancelled = Stop::requested;
  return options;
}

inline Snowflake open_snowflake(const std::optional<std::string>& url, const Texts& texts) {
  const auto options = options_from<SnowflakeOptions>(texts);
  return interruptibly(
      [&] { return url ? Snowflake::open(*url, options) : Snowflake::from_environment(options); });
}

inline SnowflakePool open_pool(const std::optional<std::string>& url, std::size_t nodes,
                               const Texts& texts) {
  const auto options = options_from<SnowflakeOptions>(texts);
  return interruptibly([&] {
    return url ? SnowflakePool::open(*url, nodes, options)
               : SnowflakePool::from_environment(nodes, options);
  });
}

inline Tickets open_tickets(const std::optional<std::vector<std::string>>& urls,
                            const std::string& counter, const Texts& texts) {
  const auto options = options_from<TicketsOptions>(texts);
  return interruptibly([&] {
    return urls ? Tickets::open(*urls, counter, options)
                : Tickets::from_environment(counter, options);
  });
}

inline py::object trouble_of(const std::optional<Error>& trouble) {
  return trouble ? exception_for(*trouble) : py::none();
}

/// Returns the fields of the Python class SnowflakeStats, in their order.
inline py::tuple fields_of(const SnowflakeStats& stats) {
  const auto delta = [timedelta = py::object(py::module_::import("datetime").attr("timedelta"))](
                         std::chrono::microseconds span) { return timedelta(0, 0, span.count()); };
  const auto& refusals = stats.refusals;
  return py::make_tuple(
      stats.ready, stats.node, delta(stats.borrowed), delta(stats.drift), delta(stats.lease_left),
      stats.lifetime_used,
      py::dict(py::arg("clock_drift") = refusals.clock_drift, py::arg("lease") = refusals.lease,
               py::arg("exhausted") = refusals.exhausted, py::arg("closed") = refusals.closed),
      stats.claims, stats.renewals, stats.registry_writes, stats.registry_failures,
      delta(stats.renewal_latency), stats.clock_offset ? delta(*stats.clock_offset) : py::none(),
      stats.registry_space_used, trouble_of(stats.trouble));
}

inline py::tuple snowflake_stats(py::handle self) {
  return fields_of(generator_of<Snowflake>(own<Snowflake>(self)).stats());
}

inline py::tuple pool_stats(py::handle self) {
  py::list all;
  for (const Snowflake& one : generator_of<SnowflakePool>(own<SnowflakePool>(self)).generators()) {
    all.append(fields_of(one.stats()));
  }
  return {all};
}

template <typename Generator>
Layout layout_of(py::handle self) {
  return generator_of<Generator>(own<Generator>(self)).layout();
}

inline py::tuple tickets_stats(py::handle self) {
  const TicketsStats stats = generator_of<Tickets>(own<Tickets>(self)).stats();
  return py::make_tuple(stats.ready, stats.issued, stats.in_hand, stats.blocks, stats.block_size,
                        stats.waits, stats.refusals, stats.registry_writes, stats.registry_failures,
                        trouble_of(stats.trouble));
}

inline void bind_generators(py::module_& module) {
  py::class_<Stop>(module, "Stop").def(py::init<>()).def("set", &Stop::set);
  bind_generator<Snowflake>(module, "Snowflake")
      .def(py::init(&open_snowflake))
      .def_static("_options", option_rows<SnowflakeOptions>)
      .def("_layout", layout_of<Snowflake>)
      .def("_stats", snowflake_stats);
  bind_generator<SnowflakePool>(module, "SnowflakePool")
      .def(py::init(&open_pool))
      .def_static("_options", option_rows<SnowflakeOptions>)
      .def("_layout", layout_of<SnowflakePool>)
      .def("_stats", pool_stats);
  bind_generator<Tickets>(module, "Tickets")
      .def(py::init(&open_tickets))
      .def_static("_options", option_rows<TicketsOptions>)
      .def("_stats", tickets_stats);
}

}  // namespace oncely::python
