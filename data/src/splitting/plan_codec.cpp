#include "splitting/plan_codec.hpp"

#include "troupe/detail/invariant.hpp"

namespace troupe {

using namespace detail::datasets;

template <>
struct codec<window_source> {
  static bool encode(const window_source&) {
    detail::invariant(false, "the functions of from_iterable stay in their process");
    return false;
  }
  static window_source decode(bool) { return {}; }
};

namespace {

struct sent_vertex {
  std::string name{};
  std::string function{};
  std::string detail{};
  std::vector<detail::dag::edge> inputs{};
  stage work{};
};

struct sent_plan {
  std::vector<sent_vertex> vertices{};
  data::run_options options{};
};

}  // namespace

detail::value codec<plan>::encode(const plan& built) {
  sent_plan sent{.options = built.options};
  for (const detail::dag::vertex& each : built.graph.vertices)
    sent.vertices.push_back({each.name, each.function, each.detail, each.inputs, stage_of(each)});
  return detail::encode(sent);
}

plan codec<plan>::decode(const detail::value& encoded) {
  auto sent = detail::decode<sent_plan>(encoded);
  plan built{.graph = {sent.vertices.back().name}, .options = std::move(sent.options)};
  for (sent_vertex& each : sent.vertices) {
    detail::dag::vertex step{.kind = detail::dag::vertex_kind::dataset_operator,
                             .name = std::move(each.name),
                             .detail = std::move(each.detail),
                             .inputs = std::move(each.inputs),
                             .function = std::move(each.function)};
    set_stage(step, std::move(each.work));
    built.graph.add(std::move(step));
  }
  return built;
}

}  // namespace troupe
