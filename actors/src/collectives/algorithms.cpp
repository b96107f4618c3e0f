// A large tensor moves a segment at a time, so the store holds only a few segments whatever its size.

#include <fmt/ranges.h>

#include "collectives/member.hpp"
#include "collectives/reduce.hpp"

namespace troupe::detail {
namespace {

/// Smaller segments spend more on their messages. Larger ones gain little, and fill the store.
constexpr std::size_t segment_bytes = 8 << 20;
/// Up to this total, a member sends its whole tensor to each of the others, which saves three rounds.
constexpr std::size_t eager_bytes_max = 512 << 10;

/// Empty beyond the end.
std::span<std::byte> piece_of(std::span<std::byte> whole, std::size_t piece_bytes, std::size_t index) {
  const std::span rest = whole.subspan(std::min(index * piece_bytes, whole.size()));
  return rest.first(std::min(piece_bytes, rest.size()));
}

std::size_t segments_in(std::span<std::byte> whole) {
  return (whole.size() + segment_bytes - 1) / segment_bytes;
}

value part_with(std::span<const std::byte> bytes) {
  return encode(buffer{nullptr, bytes});
}

void overwrite(std::span<std::byte> out, const buffer& bytes) {
  invariant(bytes.size() == out.size(), "members that made the same call send parts of the same size");
  std::ranges::copy(bytes.span(), out.begin());
}

std::string text_of(const mutable_tensor& elements) {
  return fmt::format("{}[{}]", name_of(elements.type), fmt::join(elements.shape, ", "));
}

std::string_view text_of(reduce_op op) {
  switch (op) {
    case reduce_op::sum: return "sum";
    case reduce_op::product: return "product";
    case reduce_op::min: return "min";
    case reduce_op::max: return "max";
  }
  throw input_error{fmt::format("there is no reduce_op number {}", static_cast<int>(op))};
}

/// Reduces into `own`, this member's input, what `part_from` gives for each other rank.
void reduce_parts(collective& group, dtype type, reduce_op op, std::span<std::byte> own,
                  function_ref<const value&(int)> part_from) {
  std::vector<buffer> inputs(group.size());
  for (int rank = 0; rank < group.size(); ++rank)
    inputs[rank] = rank == group.rank() ? buffer{nullptr, own} : group.read(part_from(rank), rank);
  reduce(type, op, inputs, own);
}

/// A reduce-scatter and an all-gather. Each member reduces one share of every segment. A round carries the
/// inputs of one segment, and the results of the segment that was reduced last. It sends as few bytes as a
/// ring, but a ring would start each share's sum at a different rank.
void all_reduce_segments(collective& group, const mutable_tensor& elements, reduce_op op) {
  constexpr std::size_t lag = 2;
  constexpr std::size_t input = 0;
  constexpr std::size_t result = 1;
  const auto share = [&](std::size_t segment, int rank) {
    const std::span whole = piece_of(elements.bytes, segment_bytes, segment);
    return piece_of(whole, round_up((whole.size() + group.size() - 1) / group.size(), tensor_alignment),
                    rank);
  };
  const auto make = [&](std::size_t round) {
    const value reduced = round >= lag ? part_with(share(round - lag, group.rank())) : value{};
    round_parts parts(group.size());
    for (int rank = 0; rank < group.size(); ++rank) {
      if (rank != group.rank()) parts[rank] = {part_with(share(round, rank)), reduced};
    }
    return parts;
  };
  const auto use = [&](std::size_t round, const round_parts& parts) {
    reduce_parts(group, elements.type, op, share(round, group.rank()),
                 [&](int rank) -> const value& { return parts[rank].at(input); });
    for (int rank = 0; rank < group.size() && round >= lag; ++rank) {
      if (rank != group.rank()) overwrite(share(round - lag, rank), group.read(parts[rank].at(result), rank));
    }
  };
  group.pipeline(segments_in(elements.bytes) + lag, make, use);
}

}  // namespace

void barrier(group_member& member, const time_limit& limit) {
  collective::run(
      member, "barrier()", limit, [](const collective&) { return value{}; },
      [](collective&, const std::vector<value>&) {});
}

void broadcast(group_member& member, mutable_tensor elements, int root, const time_limit& limit) {
  const auto segment = [&](std::size_t index) { return piece_of(elements.bytes, segment_bytes, index); };
  const auto part = [&](const collective& group, std::size_t index) {
    return group.rank() == root ? part_with(segment(index)) : value{};
  };
  const auto receive_all = [&](collective& group, const std::vector<value>& first) {
    if (root < 0 || root >= group.size())
      throw input_error{fmt::format("a group of {} has no rank {} to broadcast from", group.size(), root)};
    const auto take = [&](std::size_t index, const value& sent) {
      if (group.rank() != root) overwrite(segment(index), group.read(sent, root));
    };
    take(0, first[root]);
    group.pipeline(
        std::max<std::size_t>(segments_in(elements.bytes), 1) - 1,
        [&](std::size_t round) { return round_parts(group.size(), {part(group, round + 1)}); },
        [&](std::size_t round, const round_parts& parts) { take(round + 1, parts[root].at(0)); });
  };
  collective::run(
      member, fmt::format("broadcast({}, root {})", text_of(elements), root), limit,
      [&](const collective& group) { return part(group, 0); }, receive_all);
}

void all_reduce(group_member& member, mutable_tensor elements, reduce_op op, const time_limit& limit) {
  const auto is_eager = [&](const collective& group) {
    return elements.bytes.size() * (group.size() - 1) <= eager_bytes_max;
  };
  collective::run(
      member, fmt::format("all_reduce({}, {})", text_of(elements), text_of(op)), limit,
      [&](const collective& group) {
        return group.size() > 1 && is_eager(group) ? part_with(elements.bytes) : value{};
      },
      [&](collective& group, const std::vector<value>& first) {
        if (!is_eager(group)) return all_reduce_segments(group, elements, op);
        reduce_parts(group, elements.type, op, elements.bytes,
                     [&](int rank) -> const value& { return first[rank]; });
      });
}

}  // namespace troupe::detail
