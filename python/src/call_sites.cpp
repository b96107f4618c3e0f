#include <fmt/format.h>

#include <boost/unordered/unordered_flat_map.hpp>

#include "interpreter.hpp"

namespace troupe::python {
namespace {

constexpr std::size_t sites_known_max = 100'000;

struct known_site {
  nb::object code;                        ///< Held so that no other code gets its address.
  std::optional<detail::call_site> site;  ///< None inside this package.
};

std::optional<detail::call_site> site_of(PyFrameObject* frame, nb::handle code) {
  const nb::object module = nb::steal<nb::dict>(PyFrame_GetGlobals(frame)).get("__name__", nb::none());
  const std::string_view name = nb::isinstance<nb::str>(module) ? nb::cast<std::string_view>(module) : "";
  if (name.substr(0, name.find('.')) == "troupe") return std::nullopt;
  const auto file = nb::steal<nb::bytes>(PyUnicode_EncodeFSDefault(code.attr("co_filename").ptr()));
  return detail::call_site{
      fmt::format("{}:{}", file.is_valid() ? file.c_str() : "", PyFrame_GetLineNumber(frame))};
}

/// The top frame is this package's, and making its frame object would cost a twentieth of a call.
nb::object frame_of_caller() {
  static const nb::handle get_frame = nb::handle{PySys_GetObject("_getframe")}.inc_ref();
  nb::object frame = nb::steal(PyObject_CallOneArg(get_frame.ptr(), nb::int_(1).ptr()));
  if (!frame.is_valid()) PyErr_Clear();
  return frame;
}

}  // namespace

// Finding a line and its text would cost a tenth of a call, so they are kept by code and instruction.
detail::call_site site_here(bool is_called_directly) {
  static auto* const known = new boost::unordered_flat_map<std::pair<PyObject*, int>, known_site>;
  static std::pair<std::pair<PyObject*, int>, detail::call_site> latest;
  nb::object held =
      is_called_directly ? nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame())) : frame_of_caller();
  while (held.is_valid()) {
    auto* const frame = reinterpret_cast<PyFrameObject*>(held.ptr());
    nb::object code = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
    const std::pair place{code.ptr(), PyFrame_GetLasti(frame)};
    if (place == latest.first) return latest.second;
    const auto found = known->find(place);
    const bool is_known = found != known->end();
    const std::optional<detail::call_site> site = is_known ? found->second.site : site_of(frame, code);
    if (!is_known && known->size() < sites_known_max)
      known->emplace(place, known_site{std::move(code), site});
    if (site && is_known) latest = {place, *site};
    if (site) return *site;
    held = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetBack(frame)));
  }
  return {};
}

}  // namespace troupe::python
