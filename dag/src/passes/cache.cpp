// Replaces cached steps with their results, and drops the calls that only they needed.
//
// A worker keeps a result under its arguments' content, which is unknown until the steps before it have run.
// So this pass gives each step a second key, in which an argument that a pure call makes counts by how it is
// made. A step that misses here may still be found by its worker.

#include <fcntl.h>
#include <fmt/format.h>

#include "base/system.hpp"
#include "binding/work.hpp"
#include "core/objects/future_state.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"
#include "worker/cache_client.hpp"

namespace troupe::detail::dag {
namespace {

/// Stands for the code of a function in C++ that has no version.
const digest& digest_of_executable() {
  static const digest known =
      digest_of(mapping{open_file("/proc/self/exe", O_RDONLY), mapping::access::read}.bytes());
  return known;
}

cache_key key_without_arguments(const work& job) {
  if (is_cached(job)) return decode<cache_terms>({.bytes = job.what.cache}).key;
  const function_info& function = function_of(job.what.function);
  const bool needs_no_version = is_named(job.what.function) || function.name.starts_with("troupe::");
  return {function.name, std::string{function.type},
          needs_no_version
              ? ""
              : fmt::format("{} {}", digest_of_executable(), static_cast<std::uint32_t>(job.what.function))};
}

class cache_pass {
public:
  cache_pass(const graph& whole, std::span<const argument> inputs)
      : whole_{whole}, inputs_{inputs}, facts_(whole.vertices.size()) {}

  std::optional<graph> run(near_misses& missed) && {
    derive_keys();
    look_up_needed();
    rewriter out{whole_};
    bool has_changed = false;
    for (vertex_index index = 0; index < facts_.size(); ++index) {
      const vertex& next = whole_.vertices[index];
      const fact& known = facts_[index];
      const bool is_cached_step = is_cached(next) && known.is_needed;
      if (is_cached_step && !known.answer.result)
        missed.push_back(not_done("found", next, why_missed(index)));
      has_changed |= (is_cached_step && known.key) || !known.is_needed;
      if (is_cached_step && known.key) {
        out.replace(index, known.answer.result ? found(next, known.answer) : with_alias(next, *known.key));
      } else if (known.is_needed) {
        out.keep(index);
      }
    }
    return has_changed ? std::optional{std::move(out).finish()} : std::nullopt;
  }

private:
  struct fact {
    bool feeds_cached = false;
    digest identity{};       ///< Of its value. Empty if only running something would tell.
    std::string obstacle{};  ///< Then that something.
    std::optional<cache_key> key{};
    bool is_needed = false;
    cache_answer answer{};
  };

  void derive_keys() {
    for (std::size_t index = facts_.size(); index-- > 0;) {
      if (!facts_[index].feeds_cached && !is_cached(whole_.vertices[index])) continue;
      facts_[index].feeds_cached = true;
      for (const edge& input : whole_.vertices[index].inputs) facts_[input.from].feeds_cached = true;
    }
    const std::vector<bool> is_ordered = find_ordered(whole_);
    for (vertex_index index = 0; index < facts_.size(); ++index) {
      const vertex& next = whole_.vertices[index];
      fact& known = facts_[index];
      if (!known.feeds_cached || next.kind == vertex_kind::input) continue;
      if (next.kind == vertex_kind::item || next.kind == vertex_kind::constant) {
        known.identity = identity_of(next.kind == vertex_kind::item ? inputs_[next.inputs.front().position]
                                                                    : work_of(next).what.arguments.front());
        if (known.identity.empty())
          known.obstacle = fmt::format("`{}`, a ref that is still pending", next.name);
      } else if (!is_pure(next) || is_ordered[index]) {
        known.obstacle =
            fmt::format("`{}`, which {}", next.name, is_pure(next) ? is_ordered_reason : impurity_of(next));
      } else {
        derive_key(next, known);
      }
    }
  }

  static bool has_pending_refs(const value& content) {
    return std::ranges::any_of(content.refs, [](const object& each) {
      return each->id.manager() == port{} && (!each->is_resolved() || has_pending_refs(each->result.content));
    });
  }

  static digest identity_of(const argument& given) {
    if (given.awaited && !has_value(given.awaited)) return {};
    const value& content = given.awaited ? given.awaited->result.content : given.constant;
    return has_pending_refs(content) ? digest{} : digest_of(content);
  }

  void derive_key(const vertex& call, fact& known) const {
    const work& job = work_of(call);
    cache_key key = key_without_arguments(job);
    key.arguments.resize(job.what.arguments.size());
    for (const edge& input : call.inputs) {
      const fact& source = facts_[input.from];
      if (source.identity.empty()) return void(known.obstacle = source.obstacle);
      key.arguments[input.position] = source.identity;
    }
    for (std::size_t position = 0; digest & each : key.arguments) {
      if (each.empty()) each = identity_of(job.what.arguments[position]);
      if (each.empty())
        return void(known.obstacle = fmt::format("a ref of `{}` that is still pending", call.name));
      ++position;
    }
    known.identity = digest_of(bytes_of(
        fmt::format("{}\n{}\n{}\n{}", key.function, key.type, fmt::join(key.arguments, ","), key.version)));
    if (is_cached(job)) known.key = std::move(key);
  }

  /// From the root back, in waves. A result is loaded before its sources are dropped, since it may be
  /// damaged.
  void look_up_needed() {
    std::vector<vertex_index> reached;
    for (vertex_index index = 0; index < facts_.size(); ++index) {
      const vertex& next = whole_.vertices[index];
      if (index == whole_.root || (is_call(next.kind) && !is_pure(next))) reached.push_back(index);
    }
    const auto reach_inputs = [&](vertex_index index) {
      for (const edge& input : whole_.vertices[index].inputs) reached.push_back(input.from);
    };
    while (!reached.empty()) {
      std::vector<vertex_index> asked;
      std::vector<cache_key> keys;
      while (!reached.empty()) {
        const vertex_index index = reached.back();
        reached.pop_back();
        if (std::exchange(facts_[index].is_needed, true)) continue;
        facts_[index].key ? (asked.push_back(index), keys.push_back(*facts_[index].key))
                          : reach_inputs(index);
      }
      for (auto index = asked.begin(); cache_answer & each : look_up_cached(keys)) {
        if (!each.result) reach_inputs(*index);
        facts_[*index++].answer = std::move(each);
      }
    }
  }

  std::string why_missed(vertex_index index) const {
    const fact& known = facts_[index];
    if (!known.key) return "is looked up only when it is to run, since it depends on " + known.obstacle;
    if (known.answer.was_damaged) return "had a damaged entry";
    if (!known.answer.nearest) return "has no entry";
    const cache_key& now = *known.key;
    const cache_key& before = *known.answer.nearest;
    if (now.version != before.version)
      return fmt::format("has the version '{}', and an entry has '{}'", now.version, before.version);
    if (now.type != before.type || now.arguments.size() != before.arguments.size())
      return "has other parameters than its entries";
    const auto changed = static_cast<std::size_t>(std::ranges::mismatch(now.arguments, before.arguments).in1 -
                                                  now.arguments.begin());
    if (changed == now.arguments.size()) return "has lost its entry";
    const vertex& call = whole_.vertices[index];
    if (is_named(work_of(call).what.function) && now.arguments.back() != before.arguments.back())
      return "has other code than its entry, or uses other globals";
    const auto source = std::ranges::find(call.inputs, changed, &edge::position);
    if (source != call.inputs.end())
      return fmt::format("has no entry for this `{}`", whole_.vertices[source->from].name);
    return fmt::format("has no entry for this argument {}", changed + 1);
  }

  static vertex found(const vertex& call, const cache_answer& answer) {
    vertex made{.kind = vertex_kind::constant,
                .name = call.name,
                .detail = call.function + "\nfrom the cache",
                .source = call.source};
    inherit_origins(made, call);
    set_work(made, {.what = {.arguments = {{*answer.result}}}, .is_from_cache = true});
    return made;
  }

  static vertex with_alias(vertex call, const cache_key& alias) {
    work job = work_of(call);
    job.what.cache = pack(cache_terms{key_without_arguments(job), alias}).bytes;
    set_work(call, std::move(job));
    return call;
  }

  const graph& whole_;
  std::span<const argument> inputs_;
  std::vector<fact> facts_;
};

}  // namespace

std::optional<graph> use_cache(std::span<const argument> inputs, const graph& before, near_misses& missed) {
  return cache_pass{before, inputs}.run(missed);
}

std::optional<graph> defer_cache(const graph& before, near_misses& missed) {
  for (const vertex& each : before.vertices) {
    if (is_cached(each)) missed.push_back(not_done("found", each, "is looked up at each execution"));
  }
  return std::nullopt;
}

}  // namespace troupe::detail::dag
