#include "troupe/cluster.hpp"

#include "base/values/blobs.hpp"
#include "bindings.hpp"
#include "troupe/detail/job.hpp"
#include "values.hpp"
#include "worker/cache_client.hpp"
#include "worker/crash_report.hpp"
#include "worker/far_attachment.hpp"
#include "worker/start.hpp"

namespace troupe::python {
namespace {

/// Never destroyed: the package ends the job before the interpreter does.
std::optional<cluster>& link() {
  static auto* const only = new std::optional<cluster>;
  return *only;
}

void start_session(nb::handle options, nb::handle program) {
  const auto chosen = from_python<init_options>(options);
  auto described = from_python<detail::program_description>(program);
  const without_gil released;
  link().emplace(detail::init_program(std::move(described), chosen));
}

/// Python's frames follow the native ones. A program that has set up `faulthandler` keeps it as it is.
void report_crashes() {
  const nb::module_ handler = nb::module_::import_("faulthandler");
  const int report = detail::crash_report_descriptor();
  if (report < 0 || nb::cast<bool>(handler.attr("is_enabled")())) return;
  handler.attr("enable")(report, nb::arg("all_threads") = false);
  detail::report_crashes(detail::other_handlers::run_afterwards);
}

detail::cache_key key_of_file(const std::string& digest) {
  return {.function = std::string{detail::environment_files}, .version = "1", .arguments = {digest}};
}

template <class Ask>
nb::object answer_of(const Ask& ask) {
  require_cluster();
  return to_python([&] {
    const without_gil released;
    return ask();
  }());
}

}  // namespace

void bind_cluster(nb::module_& core) {
  core.def("init", &start_session);
  core.def("fork_workers", [] {
    detail::fork_workers(
        [] { PyOS_BeforeFork(); },
        [](bool is_worker) { is_worker ? PyOS_AfterFork_Child() : PyOS_AfterFork_Parent(); });
  });
  core.def("report_crashes", &report_crashes);
  core.def(
      "shutdown", [] { link().reset(); }, releases_gil{});
  core.def("session_id", &detail::session_id);
  core.def("require_cluster", &require_cluster);
  core.def("has_head", &detail::keeps_records, uses_cluster{});
  core.def("this_node", &this_node, uses_cluster{});
  core.def("nodes", [] { return answer_of(&nodes); });
  core.def("store_of", [](const std::string& node) { return answer_of([&] { return store_of(node); }); });
  core.def("attaches_from_afar", &detail::attaches_from_afar);
  core.def("keep_file", [](const std::string& digest, nb::handle bytes) {
    value content = to_value(bytes, [] { return std::string{"a file of the environment"}; });
    const without_gil released;
    detail::keep_cached(key_of_file(digest), std::move(content));
  });
  core.def("kept_file", [](const std::string& digest) {
    const std::optional<value> found = [&]() -> std::optional<value> {
      const without_gil released;
      const std::optional<value> stored =
          detail::look_up_cached(std::array{key_of_file(digest)}).front().result;
      return stored && stored->blob ? detail::load_blob(*stored) : stored;
    }();
    return found ? from_value(*found) : nb::none();
  });
  core.def("is_cancelled", &is_cancelled);
}

}  // namespace troupe::python
