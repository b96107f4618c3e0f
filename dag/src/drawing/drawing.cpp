#include "troupe/drawing.hpp"

#include "troupe/detail/dag/render.hpp"

namespace troupe {

std::string to_dot(const any_node& root) {
  return detail::dag::render(detail::dag::flatten(*root.checked()), detail::dag::format::dot);
}

void save_drawing(const any_node& root, const std::filesystem::path& file) {
  detail::dag::render_to_file(detail::dag::flatten(*root.checked()), file);
}

}  // namespace troupe
