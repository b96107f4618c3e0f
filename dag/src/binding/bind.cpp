#include <fmt/format.h>

#include <utility>

#include "binding/bound.hpp"
#include "troupe/node.hpp"

const troupe::detail::dag::bound_ptr& troupe::any_node::inside() const {
  if (!bound_) throw input_error{"this node is empty: it was default-constructed or moved from"};
  return bound_;
}

namespace troupe::detail::dag {
namespace {

void depend_on(bound& node, const bound_ptr& source, edge as) {
  if (node.inputs && source->inputs && node.inputs != source->inputs) {
    throw input_error{fmt::format(
        "{}the arguments of {} come from two calls of inputs(); declare all the inputs of a DAG in one",
        node.source.empty() ? "" : node.source + ": ", node.name().text)};
  }
  if (source->inputs) node.inputs = source->inputs;
  node.links.push_back({source, std::move(as)});
}

/// Fills in the function and arguments of `job` from `written`.
bound_ptr make_node(vertex_kind kind, binding written, work job, const bound_ptr& callee = nullptr) {
  auto node = std::make_shared<bound>(kind, function_of(written.function).short_name);
  node->source = std::move(written.source);
  if (callee) depend_on(*node, callee, {.role = edge_role::callee});

  job.what.function = written.function;
  const std::size_t drawn = written.arguments.size();
  if (!written.gathered.empty()) {
    if (is_batched(written.function))
      throw input_error{"the argument of a batched function cannot be a container of refs or nodes"};
    written.arguments.resize(written.first_gathered);
    std::ranges::move(written.gathered, std::back_inserter(written.arguments));
    job.gathered_into = std::move(written.gathered_into);
  }
  job.what.arguments.reserve(written.arguments.size() + written.unseen.size());
  for (std::uint32_t position = 0; position < written.arguments.size(); ++position) {
    auto& [fixed, source, label] = written.arguments[position];
    if (source && is_actor(kind) && !is_actor(source->kind) && source->kind != vertex_kind::constant) {
      throw input_error{fmt::format(
          "{}: argument {} of {} is computed by each execution, but its constructor runs once; pass a value, "
          "a ref or a bound actor",
          node->source, position + 1, node->name().text)};
    }
    if (source) depend_on(*node, source, {.label = label, .position = position});
    job.what.arguments.push_back(std::move(fixed));
    if (position < drawn) job.labels.push_back(std::move(label));
  }
  for (value& each : written.unseen) job.what.arguments.push_back({std::move(each)});
  node->payload = std::make_shared<work>(std::move(job));
  return node;
}

}  // namespace

binding::binding(function_id called, std::string line) : function{called}, source{std::move(line)} {}
binding::binding(binding&&) noexcept = default;
binding::~binding() = default;

void binding::add(argument fixed, std::string_view label) {
  arguments.push_back({.fixed = std::move(fixed), .label = std::string{label}});
}

void binding::add(const bound_ptr& node, std::string_view label) {
  arguments.push_back({.source = node, .label = std::string{label}});
}

std::size_t binding::gather(const object& awaited, std::size_t parameters) {
  const std::size_t position = gather(bound_ptr{}, parameters);
  gathered.back().fixed.awaited = awaited;
  return position;
}

std::size_t binding::gather(const bound_ptr& node, std::size_t parameters) {
  first_gathered = parameters;
  gathered.push_back({.source = node});
  gathered_into.push_back(static_cast<std::uint32_t>(arguments.size()));
  return first_gathered + gathered.size() - 1;
}

std::vector<bound_ptr> declare_inputs(std::vector<declared_input> types,
                                      const std::vector<std::string_view>& names) {
  const auto whole = std::make_shared<bound>(vertex_kind::input, "input");
  whole->inputs = std::make_shared<input_list>(std::move(types), names);
  std::vector<bound_ptr> items;
  for (std::uint32_t position = 0; position < whole->inputs->size(); ++position) {
    items.push_back(bind_input(whole, position, fmt::format("input[{}]", position)));
    if (!names.empty()) items.back()->rename(names[position]);
  }
  return items;
}

bound_ptr declare_open_inputs() {
  auto whole = std::make_shared<bound>(vertex_kind::input, "input");
  whole->inputs = std::make_shared<input_list>();
  return whole;
}

bound_ptr bind_input(const bound_ptr& all, std::uint32_t position, std::string name) {
  auto item = std::make_shared<bound>(vertex_kind::item, std::move(name));
  depend_on(*item, all, {.position = position});
  return item;
}

bound_ptr bind_constant(argument fixed, std::string source) {
  auto node = std::make_shared<bound>(vertex_kind::constant, "constant");
  node->source = std::move(source);
  node->payload = std::make_shared<work>(work{.what = {.arguments = {std::move(fixed)}}});
  return node;
}

bound_ptr bind_outputs(const std::vector<bound_ptr>& results) {
  auto node = std::make_shared<bound>(vertex_kind::outputs, "outputs");
  for (std::uint32_t position = 0; const bound_ptr& each : results) {
    if (each->kind == vertex_kind::outputs)
      throw input_error{"outputs cannot be nested: list all the results in one"};
    depend_on(*node, each, {.position = position++});
  }
  return node;
}

bound_ptr bind_task(binding written, const task_options& options, bool has_heavy_result) {
  work job{.what = make_task_call(written.function, options, {}),
           .pure = options.pure || !options.cache.empty(),
           .has_heavy_result = has_heavy_result,
           .folded = options.pure ? std::make_shared<cached_result>() : nullptr};
  return make_node(vertex_kind::task, std::move(written), std::move(job));
}

bound_ptr bind_with_actor(binding written, vertex_kind kind, const actor_spec& given) {
  actor_spec spec = given;
  if (is_actor(kind)) spec.constructor = written.function;
  return make_node(kind, std::move(written), {.own_actor = std::make_shared<lazy_actor>(std::move(spec))});
}

bound_ptr bind_method(binding written, const bound_ptr& actor, const method_options& options) {
  return make_node(vertex_kind::method, std::move(written), {make_method_call({}, nullptr, options, {})},
                   actor);
}

bound_ptr bind_method(binding written, const object& live_actor, const method_options& options) {
  return make_node(vertex_kind::method, std::move(written), {make_method_call({}, live_actor, options, {})});
}

}  // namespace troupe::detail::dag
