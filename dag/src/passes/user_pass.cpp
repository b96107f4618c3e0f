#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <unordered_map>

#include "binding/bound.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace troupe::detail::dag {

struct pass_context {
  const graph& whole;
  near_misses& missed;
  std::uint64_t visit;
};

namespace {

std::atomic<std::uint64_t> visits = 0;

bool has_arguments(const vertex& flat) {
  return is_call(flat.kind) || is_actor(flat.kind);
}

bool has_work(const vertex& flat) {
  return has_arguments(flat) || flat.kind == vertex_kind::constant;
}

bool is_gathered(const vertex& flat, std::size_t position) {
  return std::ranges::binary_search(work_of(flat).gathered_into, position);
}

/// Null if a value, a ref or a container of nodes was bound there.
const edge* edge_at(const vertex& flat, std::size_t position) {
  const std::size_t count = has_arguments(flat) ? work_of(flat).first_gathered() : 0;
  if (position >= count) {
    throw input_error{fmt::format("{} has {} arguments, so none at position {}; positions count from 0",
                                  flat.name, count, position)};
  }
  const auto found = std::ranges::find_if(flat.inputs, [&](const edge& each) {
    return each.role == edge_role::argument && each.position == position;
  });
  return found == flat.inputs.end() ? nullptr : &*found;
}

class splicer {
public:
  explicit splicer(const graph& before) : before_{before}, out_{before} {
    for (vertex_index index = 0; const vertex& each : before.vertices) {
      if (has_work(each)) old_by_work_.emplace(&work_of(each), index);
      ++index;
    }
  }

  std::optional<graph> run(const pass& written, near_misses& missed) && {
    bool has_changed = false;
    const std::vector<bool> is_ordered = find_ordered(before_);
    for (vertex_index index = 0; index < before_.vertices.size(); ++index) {
      const vertex_index kept = out_.keep(index);
      if (is_ordered[index]) {
        missed.push_back(not_done("rewritten", before_.vertices[index], is_ordered_reason));
      } else if (is_call(before_.vertices[index].kind)) {
        pass_context context{out_.after(), missed, ++visits};
        if (const any_node replacement = written.rewrite({context, kept})) {
          out_.after().vertices.pop_back();
          splice(index, *inside_of(replacement), context.visit);
          has_changed = true;
          continue;
        }
      }
      settle(kept, false);
      old_names_.push_back(kept);
    }
    if (!has_changed) return std::nullopt;
    number_repeated_names(out_.after(), old_names_);
    return std::move(out_).finish();
  }

private:
  void splice(vertex_index old, const bound& replacement, std::uint64_t visit) {
    const vertex& replaced = before_.vertices[old];
    if (replacement.kind == vertex_kind::outputs || inputs_of(replacement)) {
      throw input_error{fmt::format(
          "the replacement for {} cannot be outputs, or read inputs except through pass_node::argument",
          replaced.name)};
    }
    const std::size_t first_new = out_.after().vertices.size();
    std::unordered_map<const bound*, vertex_index> placed;
    for (const auto& [node, links] : reached_from(replacement)) {
      const auto own = old_by_work_.find(node->payload.get());
      if (own != old_by_work_.end() && own->second > old) {
        throw input_error{fmt::format("the replacement for {} cannot read {}, which was bound after it",
                                      replaced.name, before_.vertices[own->second].name)};
      }
      if (own != old_by_work_.end() && own->second < old) {
        placed[node] = out_.moved(own->second);
      } else if (node->stands_for && node->stands_for->visit == visit) {
        placed[node] = node->stands_for->index;
      } else if (const auto known = new_by_work_.find(node->payload); known != new_by_work_.end()) {
        placed[node] = known->second;
      } else {
        vertex made = vertex_for(*node);
        for (const auto& [source, as] : links) made.inputs.emplace_back(as).from = placed.at(source.get());
        inherit_origins(made, replaced);
        settle(placed[node] = new_by_work_[node->payload] = out_.after().add(std::move(made)), true);
      }
    }
    const vertex_index successor = placed.at(&replacement);
    is_rewritten_[successor] = true;
    if (successor < first_new) return out_.merge(old, successor);
    out_.after().vertices[successor].name = replaced.name;
    old_names_.push_back(successor);
    out_.redirect(old, successor);
  }

  /// A pass may change values, so calls downstream of a replacement share no folded result with other plans.
  void settle(vertex_index index, bool is_new) {
    vertex& added = out_.after().vertices[index];
    is_rewritten_.push_back(is_new || std::ranges::any_of(added.inputs, [&](const edge& input) {
                              return is_rewritten_[input.from];
                            }));
    if (!is_rewritten_.back() || !is_pure(added)) return;
    work job = work_of(added);
    job.folded = std::make_shared<cached_result>();
    set_work(added, std::move(job));
  }

  const graph& before_;
  rewriter out_;
  std::vector<bool> is_rewritten_;
  std::vector<vertex_index> old_names_;
  // These maps make a node run once, even if several replacements or the original graph read it.
  std::unordered_map<const work*, vertex_index> old_by_work_;
  std::unordered_map<std::shared_ptr<const work>, vertex_index> new_by_work_;
};

}  // namespace

std::optional<graph> apply_user_pass(const pass& written, const graph& before, near_misses& missed) {
  return splicer{before}.run(written, missed);
}

}  // namespace troupe::detail::dag

namespace troupe {

using namespace detail::dag;

const std::string& pass_node::name() const {
  return context_->whole.vertices[index_].name;
}

bool pass_node::is_pure() const {
  return detail::dag::is_pure(context_->whole.vertices[index_]);
}

std::size_t pass_node::argument_count() const {
  const vertex& flat = context_->whole.vertices[index_];
  return has_arguments(flat) ? work_of(flat).first_gathered() : 0;
}

bool pass_node::has_function(detail::function_id function) const {
  const vertex& flat = context_->whole.vertices[index_];
  return is_call(flat.kind) && work_of(flat).what.function == function;
}

std::optional<pass_node> pass_node::input(std::size_t position) const {
  const edge* const source = edge_at(context_->whole.vertices[index_], position);
  return source ? std::optional{pass_node{*context_, source->from}} : std::nullopt;
}

std::optional<detail::value> pass_node::bound_value(std::size_t position) const {
  const vertex& flat = context_->whole.vertices[index_];
  const edge* const source = edge_at(flat, position);
  const vertex& holder = source ? context_->whole.vertices[source->from] : flat;
  if (source ? holder.kind != vertex_kind::constant : is_gathered(flat, position)) return std::nullopt;
  const auto& [fixed, awaited] = work_of(holder).what.arguments[source ? 0 : position];
  return awaited ? std::nullopt : std::optional{fixed};
}

bound_ptr pass_node::placeholder(std::size_t position) const {
  const vertex& flat = context_->whole.vertices[index_];
  const edge* const source = edge_at(flat, position);
  if (is_gathered(flat, position))
    throw input_error{
        fmt::format("argument {} of {} is a container of nodes, and so is no node", position, flat.name)};
  if (!source) return bind_constant(work_of(flat).what.arguments[position], {});
  const vertex& real = context_->whole.vertices[source->from];
  auto made = std::make_shared<bound>(real.kind, real.name);
  made->stands_for = {context_->visit, source->from};
  return made;
}

void pass_node::explain(std::string reason) const {
  context_->missed.push_back({name(), std::move(reason)});
}

}  // namespace troupe
