// oncely._native. Its parts are headers because every file that includes pybind11 is slow to
// compile. The Python package checks arguments and gives results their types.

#include <oncely/version.hpp>

#include <pthread.h>

#include "admin.hpp"
#include "generators.hpp"
#include "registry/host_sqlite.hpp"
#include "values.hpp"

namespace oncely::python {
namespace {

py::tuple take_events() {
  const auto [taken, dropped] = EventQueue::take();
  py::list events;
  for (const Event& event : taken) {
    events.append(py::make_tuple(static_cast<int>(event.severity), to_string(event.kind),
                                 text_of(event.message), event.node));
  }
  return py::make_tuple(events, dropped);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 sets the signature
void translate(std::exception_ptr thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const Error& error) {
    set_exception(error);
  }
}

/// A program may keep its own tables in the registry's file, and use them through `sqlite3`.
void use_pythons_sqlite() {
  try {
    const py::object file = py::getattr(py::module_::import("_sqlite3"), "__file__", py::none());
    if (file.is_none()) return use_sqlite_of(nullptr);
    use_sqlite_of(py::module_::import("os").attr("fsencode")(file).cast<std::string>().c_str());
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_ImportError)) throw;
  }
}

}  // namespace

PYBIND11_MODULE(_native, extension) {
  use_pythons_sqlite();
  EventQueue::start();
  if (pthread_atfork(nullptr, nullptr, EventQueue::start) != 0) throw std::bad_alloc();
  py::register_local_exception_translator(translate);
  extension.attr("version") = version();
  extension.def("take_events", take_events);
  bind_layout(extension);
  bind_generators(extension);
  bind_wide(extension);
  bind_masker(extension);
  bind_admin(extension);
}

}  // namespace oncely::python
