#include "troupe/detail/dag/render.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "drawing/json.hpp"
#include "drawing/layout_limit.hpp"
#include "drawing/style.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::dag {
namespace {

/// In the order of `format`.
constexpr std::array<std::string_view, 4> format_names{"dot", "svg", "png", "json"};

/// Beyond this layout size, Graphviz is told to settle for a rougher picture.
constexpr std::size_t careful_layout_size_max = 500;

std::string picture(const graph& drawn, format as) {
  const std::size_t size = layout_size(drawn);
  if (size > layout_size_max) {
    throw input_error{fmt::format(
        "a graph of {} nodes is too large for a picture: its nodes and the rows that its edges cross come to "
        "{}, and the limit is {}; draw it from another root, or as dot or json",
        drawn.vertices.size(), size, layout_size_max)};
  }
  figure out = styled(drawn);
  if (size > careful_layout_size_max) {
    out.style.insert(out.style.end(), {{"splines", "line"}, {"nslimit", "0.2"}, {"mclimit", "0.1"}});
  }
  // Sharp on a dense screen, and shrunk where the bitmap would take hundreds of megabytes.
  if (as == format::png) out.style.insert(out.style.end(), {{"dpi", "144"}, {"size", "50,50"}});
  return write_picture(out, std::string{format_names[static_cast<std::size_t>(as)]});
}

format format_of(const std::filesystem::path& file) {
  std::string extension = file.extension().string();
  if (extension.empty()) {
    throw input_error{fmt::format("{} needs an extension that names its format: .{}", file.string(),
                                  fmt::join(format_names, ", ."))};
  }
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return format_named(std::string_view{extension}.substr(1));
}

}  // namespace

format format_named(std::string_view name) {
  const auto* const found = std::ranges::find(format_names, name);
  if (found == format_names.end()) {
    throw input_error{
        fmt::format("there is no format '{}'; the formats are {}", name, fmt::join(format_names, ", "))};
  }
  return static_cast<format>(found - format_names.begin());
}

std::string render(const graph& drawn, format as) {
  if (as == format::json) return write_json(drawn);
  if (as == format::dot) return write_dot(styled(drawn));
  return picture(drawn, as);
}

void render_to_file(const graph& drawn, const std::filesystem::path& file) {
  // Rendered first, so that a failure leaves an existing file as it was.
  const std::string bytes = render(drawn, format_of(file));
  std::ofstream out{file, std::ios::binary};
  out << bytes << std::flush;
  if (!out) {
    throw input_error{
        fmt::format("cannot write {}: {}", file.string(), std::generic_category().message(errno))};
  }
}

}  // namespace troupe::detail::dag
