// Merges equal constants, and pure calls of one function with the same arguments and options.

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <unordered_map>

#include "binding/constants.hpp"
#include "binding/work.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace troupe::detail::dag {
namespace {

class duplicate_finder {
public:
  duplicate_finder(const graph& whole, near_misses& missed) : whole_{whole}, missed_{missed} {}

  /// Call this for each vertex in order. Returns the vertex that will do its work, which may be itself.
  vertex_index survivor_of(vertex_index index) { return survivors_.emplace_back(find(index)); }

private:
  vertex_index find(vertex_index index) {
    const vertex& next = whole_.vertices[index];
    if (next.kind != vertex_kind::task && next.kind != vertex_kind::constant) return index;
    std::vector<vertex_index>& alike = by_hash_[hash_of_call(next)];
    std::erase_if(alike, [&](vertex_index other) { return !is_same_call(next, whole_.vertices[other]); });
    if (next.kind == vertex_kind::task && !is_pure(next)) {
      if (alike.empty())
        alike.push_back(index);
      else
        missed_.push_back(not_done("merged", next, "repeats a call, but is not marked pure"));
      return index;
    }
    const auto twin = std::ranges::find_if(
        alike, [&](vertex_index other) { return has_same_options(next, whole_.vertices[other]); });
    if (twin != alike.end()) return *twin;
    if (!alike.empty()) missed_.push_back(not_done("merged", next, "repeats a call that has other options"));
    alike.push_back(index);
    return index;
  }

  std::size_t hash_of_call(const vertex& next) const {
    const call& what = work_of(next).what;
    auto hash = static_cast<std::size_t>(what.function);
    for (const argument& each : what.arguments) boost::hash_combine(hash, hash_of(each));
    for (const edge& input : next.inputs) boost::hash_combine(hash, survivors_[input.from]);
    return hash;
  }

  bool is_same_call(const vertex& a, const vertex& b) const {
    const auto is_same_edge = [&](const edge& x, const edge& y) {
      return x.position == y.position && survivors_[x.from] == survivors_[y.from];
    };
    return a.kind == b.kind && work_of(a).what.function == work_of(b).what.function &&
           std::ranges::equal(a.inputs, b.inputs, is_same_edge) &&
           std::ranges::equal(work_of(a).what.arguments, work_of(b).what.arguments, is_same);
  }

  static bool has_same_options(const vertex& a, const vertex& b) {
    const work& x = work_of(a);
    const work& y = work_of(b);
    return x.pure == y.pure && x.what.needs == y.what.needs && x.what.tries == y.what.tries &&
           x.what.cache == y.what.cache;
  }

  const graph& whole_;
  near_misses& missed_;
  std::vector<vertex_index> survivors_;
  /// One vertex for each set of options. Of two calls that share a hash by chance, the later is kept.
  std::unordered_map<std::size_t, std::vector<vertex_index>> by_hash_;
};

}  // namespace

std::optional<graph> merge_duplicates(const graph& before, near_misses& missed) {
  duplicate_finder finder{before, missed};
  std::vector<vertex_index> survivors(before.vertices.size());
  bool has_duplicates = false;
  for (vertex_index index = 0; index < survivors.size(); ++index) {
    survivors[index] = finder.survivor_of(index);
    has_duplicates |= survivors[index] != index;
  }
  if (!has_duplicates) return std::nullopt;

  rewriter out{before};
  for (vertex_index index = 0; index < survivors.size(); ++index) {
    if (survivors[index] == index)
      out.keep(index);
    else
      out.merge(index, out.moved(survivors[index]));
  }
  return std::move(out).finish();
}

}  // namespace troupe::detail::dag
