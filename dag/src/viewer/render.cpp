#include "troupe/detail/dag/render.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "drawing/json.hpp"
#include "drawing/picture.hpp"
#include "scenes/stages.hpp"
#include "troupe/errors.hpp"
#include "viewer/viewer.hpp"

namespace troupe::detail::dag {
namespace {

/// In the order of `format`.
constexpr std::array<std::string_view, 5> format_names{"dot", "svg", "png", "json", "html"};

}  // namespace

format format_named(std::string_view name) {
  const auto* const found = std::ranges::find(format_names, name);
  if (found == format_names.end()) {
    throw input_error{
        fmt::format("there is no format '{}'; the formats are {}", name, fmt::join(format_names, ", "))};
  }
  return static_cast<format>(found - format_names.begin());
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

std::string render(const graph_record& drawn, format as, const drawing_options& options,
                   const baseline* against) {
  if (as == format::html) return write_viewer(drawn, options, against);
  scene shown = compose(drawn, options, against);
  if (as == format::json) return write_json(shown);
  shown = collapsed(std::move(shown));
  return as == format::dot ? write_dot(styled(shown))
                           : picture(shown, std::string{format_names[static_cast<std::size_t>(as)]});
}

void write_drawing(const std::filesystem::path& file, std::string_view bytes) {
  std::ofstream out{file, std::ios::binary};
  out << bytes << std::flush;
  if (!out) {
    throw input_error{
        fmt::format("cannot write {}: {}", file.string(), std::generic_category().message(errno))};
  }
}

}  // namespace troupe::detail::dag
