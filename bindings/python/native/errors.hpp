#pragma once

#include <oncely/error.hpp>

#include <pybind11/pybind11.h>

#include <exception>

namespace oncely::python {

namespace py = pybind11;

/// Decodes a message leniently, because it may quote bytes that are not UTF-8.
inline py::object text_of(std::string_view text) {
  return py::bytes(text.data(), text.size()).attr("decode")("utf-8", "backslashreplace");
}

inline py::object exception_for(const Error& error) {
  const auto wait = error.retry_after();
  const auto position = error.position();
  return py::module_::import("oncely._errors")
      .attr("make")(to_string(error.code()), text_of(error.message()),
                    wait ? py::object(py::int_(wait->count())) : py::none(),
                    position ? py::object(py::int_(*position)) : py::none());
}

inline void set_exception(const Error& error) {
  try {
    const py::object exception = exception_for(error);
    PyErr_SetObject(py::type::handle_of(exception).ptr(), exception.ptr());
  } catch (py::error_already_set& failure) {
    failure.restore();
  }
}

/// Turns exceptions into Python errors for the functions that bypass pybind11. They bypass it
/// because its dispatch takes longer than minting an ID.
template <typename Work>
PyObject* translating(Work work) {
  try {
    return work();
  } catch (const Error& error) {
    set_exception(error);
  } catch (py::error_already_set& failure) {
    failure.restore();
  } catch (const std::exception& failure) {
    set_exception(Error::fixed(ErrorCode::system, failure.what()));
  }
  return nullptr;
}

}  // namespace oncely::python
