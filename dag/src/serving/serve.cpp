#include "troupe/serve.hpp"

#include "binding/bound.hpp"
#include "execution/lowering.hpp"
#include "execution/program.hpp"
#include "graph/stored_graph.hpp"
#include "passes/settings.hpp"

namespace troupe {
namespace {

using namespace detail;

route_signature signature_of(const dag::typed_route& served) {
  shape_table table;
  route_signature made{.path = served.path, .result = served.result(table)};
  if (const auto inputs = dag::inputs_of(*served.root)) {
    made.inputs = inputs->add_shapes(table);
    made.input_names = inputs->names();
  }
  made.shapes = std::move(table.shapes);
  return made;
}

route_spec spec_of(const dag::bound& root, route_signature signature, dag::actor_starter& actors) {
  // A generator's call must remain a separate call, so that it can stream.
  const bool streams = signature.shapes[signature.result].kind == shape_kind::stream;
  const dag::program_ptr program =
      streams ? dag::optimize(root, {.disable = {"fold_constants", "fuse"}}) : root.current_program();
  const dag::history& stages = program->stages();
  const dag::recorder with_the_job{stages};
  dag::lowered made = dag::lower(*stages.last(), signature.inputs.size(), actors, dag::uses_cache(stages));
  return {std::move(signature), std::move(made.steps), std::move(made.fixed_outputs), std::move(made.actors),
          dag::encode_stages(stages).record.bytes};
}

}  // namespace

application detail::dag::serve_bound(std::vector<bound_route> routes, const serve_options& options) {
  std::vector<route_signature> signatures;
  signatures.reserve(routes.size());
  for (auto& [root, signature] : routes) {
    std::string& path = signature.path;
    if (options.route != "/" && path.starts_with('/')) path.replace(0, path == "/" ? 1 : 0, options.route);
    signature.has_several_outputs = root->kind == vertex_kind::outputs;
    signatures.push_back(std::move(signature));
  }
  object job = prepare_version(options, signatures);
  dag::actor_starter actors{job ? dag::sharing::isolated : dag::sharing::shared, job, options.name};
  std::vector<route_spec> specs(routes.size());
  for (std::size_t i = 0; i < routes.size(); ++i)
    specs[i] = spec_of(*routes[i].root, std::move(signatures[i]), actors);
  return offer_version(options, std::move(specs), std::move(job));
}

application serve(const std::vector<route>& routes, const serve_options& options) {
  std::vector<dag::bound_route> bound(routes.size());
  std::ranges::transform(routes, bound.begin(), [](const route& each) {
    return dag::bound_route{inside_of(each).root, signature_of(inside_of(each))};
  });
  return dag::serve_bound(std::move(bound), options);
}

}  // namespace troupe
