#include "troupe/serve.hpp"

#include "binding/bound.hpp"
#include "execution/lowering.hpp"
#include "execution/program.hpp"
#include "records/stored_graph.hpp"
#include "troupe/detail/serving.hpp"

namespace troupe {
namespace {

using namespace detail;

route_signature signature_of(const route& served, const std::string& prefix) {
  shape_table table;
  route_signature made{.path = served.path == "/"                               ? prefix
                               : prefix == "/" || !served.path.starts_with('/') ? served.path
                                                                                : prefix + served.path,
                       .result = served.result(table),
                       .has_several_outputs = served.root->kind == dag::vertex_kind::outputs};
  if (const auto& inputs = served.root->inputs) {
    made.inputs = inputs->add_shapes(table);
    made.input_names = inputs->names();
  }
  made.shapes = std::move(table.shapes);
  return made;
}

route_spec spec_of(const route& served, route_signature signature, dag::actor_starter& actors) {
  // A generator's call must stay one of its own.
  const bool streams = signature.shapes[signature.result].kind == shape_kind::stream;
  const dag::program_ptr program = streams
                                       ? dag::optimize(*served.root, {.disable = {"fold_constants", "fuse"}})
                                       : served.root->current_program();
  const dag::history& stages = program->stages();
  const dag::recorder with_the_job{stages};
  dag::lowered made = dag::lower(*stages.last(), signature.inputs.size(), actors);
  return {std::move(signature), std::move(made.steps), std::move(made.fixed_outputs), std::move(made.actors),
          dag::encode_stages(stages).record.bytes};
}

}  // namespace

application serve(const std::vector<route>& routes, const serve_options& options) {
  std::vector<route_signature> signatures(routes.size());
  std::ranges::transform(routes, signatures.begin(),
                         [&](const route& each) { return signature_of(each, options.route); });
  object job = prepare_version(options, signatures);
  dag::actor_starter actors{job ? dag::sharing::isolated : dag::sharing::shared, job};
  std::vector<route_spec> specs(routes.size());
  for (std::size_t i = 0; i < routes.size(); ++i)
    specs[i] = spec_of(routes[i], std::move(signatures[i]), actors);
  return offer_version(options, std::move(specs), std::move(job));
}

}  // namespace troupe
