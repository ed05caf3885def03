#pragma once

// Admin, the registry in memory and the manual clock. Each call that can wait releases the GIL.

#include <oncely/admin.hpp>
#include <oncely/testing.hpp>

#include "admin/settings.hpp"
#include "generators.hpp"

namespace oncely::python {

template <typename Settings>
Settings settings_from(const Texts& texts) {
  Settings settings;
  for (const auto& [name, text] : texts) set_setting(settings, name, text, WallTime()).value();
  return settings;
}

inline py::list backfill(const Admin& admin, const py::iterable& unix_times,
                         std::optional<std::uint32_t> node) {
  std::vector<WallTime> times;
  for (const py::handle time : unix_times) times.push_back(time_at(time.cast<std::int64_t>()));
  const std::vector<Id> ids = [&] {
    const WithoutGil released;
    return admin.backfill(times, node);
  }();
  py::list list;
  for (const Id id : ids) list.append(object_of(id));
  return list;
}

inline void bind_admin(py::module_& module) {
  const auto released = py::call_guard<WithoutGil>();
  py::class_<Admin>(module, "Admin")
      .def(py::init([](const std::string& url, const std::string& name, std::int64_t timeout) {
        return Admin(url, {name, milliseconds(timeout)});
      }))
      .def(
          "create_namespace",
          [](const Admin& admin, const Texts& texts) {
            return admin.create_namespace(settings_from<NamespaceSettings>(texts));
          },
          released)
      .def(
          "create_counter",
          [](const Admin& admin, const std::string& name, const Texts& texts) {
            return admin.create_counter(name, settings_from<CounterSettings>(texts));
          },
          released)
      .def("backfill", &backfill)
      .def("status", [](const Admin& admin) { return admin.status().json; }, released);

  py::class_<ManualClock>(module, "ManualClock")
      .def(py::init([](std::optional<std::int64_t> start) {
        return start ? ManualClock(time_at(*start)) : ManualClock();
      }))
      .def("now", [](const ManualClock& clock) { return unix_ms_of(clock.now()); })
      .def(
          "advance",
          [](ManualClock& clock, std::int64_t span) { clock.advance(milliseconds(span)); },
          released)
      .def(
          "set", [](ManualClock& clock, std::int64_t time) { clock.set(time_at(time)); }, released);
  py::class_<MemoryRegistry>(module, "MemoryRegistry")
      .def(py::init<>())
      .def(py::init<const ManualClock&>())
      .def("url", &MemoryRegistry::url)
      .def("set_reachable", &MemoryRegistry::set_reachable);
}

}  // namespace oncely::python
