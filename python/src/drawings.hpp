#pragma once

#include <sstream>

#include "troupe/detail/dag/render.hpp"
#include "values.hpp"

namespace troupe::python {

/// Gives a class `draw` and `save`. `subject` finds in it what the core draws.
template <class T, class Subject>
void bind_drawing(nb::class_<T>& type, Subject subject) {
  const auto draw = [subject](const T& self, detail::dag::format as, nb::handle options) {
    const auto chosen = from_python<drawing_options>(options);
    const without_gil released;
    return draw_as(subject(self), as, chosen);
  };
  type.def("draw", [draw](const T& self, std::string_view format, nb::handle options) {
    const std::string bytes = draw(self, detail::dag::format_named(format), options);
    return nb::bytes{bytes.data(), bytes.size()};
  });
  type.def("save", [draw](const T& self, const std::string& file, nb::handle options) {
    detail::dag::write_drawing(file, draw(self, detail::dag::format_of(file), options));
  });
}

std::string printed(const auto& item) {
  return (std::ostringstream{} << item).str();
}

/// Returns the report's fields and its printed form. The Python package names the enum values.
nb::tuple report_of(const auto& report) {
  return nb::make_tuple(to_python(report), printed(report));
}

}  // namespace troupe::python
