#include "drawing/picture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "troupe/errors.hpp"

namespace troupe::detail::dag {
namespace {

/// Beyond this layout size, Graphviz is told to settle for a rougher picture.
constexpr std::size_t careful_layout_size_max = 500;

/// Puts each box one row beyond the furthest `tail` of its arrows. A cycle is broken at the first box left.
std::vector<std::int64_t> rows_of(const scene& drawn, std::size_t arrow::*tail, std::size_t arrow::*head) {
  const std::size_t count = drawn.boxes.size();
  std::vector<std::vector<std::size_t>> heads(count);
  std::vector<std::int64_t> tails_left(count);
  for (const arrow& each : drawn.arrows) {
    if (each.from == each.to) continue;
    heads[each.*tail].push_back(each.*head);
    ++tails_left[each.*head];
  }

  std::vector<std::int64_t> rows(count);
  std::vector<bool> is_placed(count);
  for (const bool breaks_cycles : {false, true}) {
    for (std::size_t first = 0; first < count; ++first) {
      if (is_placed[first] || (tails_left[first] > 0 && !breaks_cycles)) continue;
      for (std::vector ready{first}; !ready.empty();) {
        const std::size_t next = ready.back();
        ready.pop_back();
        is_placed[next] = true;
        for (const std::size_t later : heads[next]) {
          if (is_placed[later]) continue;
          rows[later] = std::max(rows[later], rows[next] + 1);
          if (--tails_left[later] == 0) ready.push_back(later);
        }
      }
    }
  }
  return rows;
}

std::size_t rows_crossed(const scene& drawn, const std::vector<std::int64_t>& rows) {
  std::size_t crossed = 0;
  for (const arrow& each : drawn.arrows) crossed += std::abs(rows[each.to] - rows[each.from]);
  return crossed;
}

}  // namespace

std::size_t layout_size(const scene& drawn) {
  // Graphviz picks rows that keep edges short, so the better of the two extremes is a fair estimate.
  return drawn.boxes.size() + std::min(rows_crossed(drawn, rows_of(drawn, &arrow::from, &arrow::to)),
                                       rows_crossed(drawn, rows_of(drawn, &arrow::to, &arrow::from)));
}

std::string picture(const scene& drawn, const std::string& format, heading top) {
  const std::size_t size = layout_size(drawn);
  if (size > layout_size_max) {
    throw input_error{fmt::format(
        "a graph of {} nodes is too large for a picture: its nodes and the rows that its edges cross come to "
        "{}, and the limit is {}; draw it from another root, around one node, or as dot or json",
        drawn.boxes.size(), size, layout_size_max)};
  }
  figure out = styled(drawn, top);
  if (size > careful_layout_size_max) {
    out.style.insert(out.style.end(), {{"splines", "line"}, {"nslimit", "0.2"}, {"mclimit", "0.1"}});
  }
  // Sharp on a dense screen, and shrunk where the bitmap would take hundreds of megabytes.
  if (format == "png") out.style.insert(out.style.end(), {{"dpi", "144"}, {"size", "50,50"}});
  return write_picture(out, format);
}

}  // namespace troupe::detail::dag
