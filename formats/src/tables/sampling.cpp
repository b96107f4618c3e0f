#include "tables/sampling.hpp"

#include <fmt/format.h>

#include "troupe/detail/formats/type_names.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::formats {

void sample_files(const std::vector<file_entry>& files,
                  function_ref<void(const std::string&, std::string_view, bool)> look) {
  constexpr std::uint64_t small_input_bytes = 16 << 20;
  constexpr std::size_t sampled_files = 8;
  std::uint64_t total = 0;
  for (const file_entry& file : files) total += file.size;
  const bool is_small = total <= small_input_bytes;
  const std::size_t count = is_small ? files.size() : std::min(files.size(), sampled_files);
  for (std::size_t i = 0; i < count; ++i) {
    const std::string& file = files[i * files.size() / count].path;
    const std::unique_ptr<byte_stream> bytes = open_text(file).bytes;
    const std::size_t enough = is_small ? small_input_bytes : 1 << 20;
    std::size_t wanted = 1 << 16;
    const auto lacks_lines = [&] { return find_line_ending(bytes->peek(wanted)) >= wanted / 2; };
    while (bytes->peek(wanted).size() >= wanted &&
           (wanted < enough || (wanted <= line_bytes_max && lacks_lines())))
      wanted *= 2;
    std::string_view text = bytes->peek(wanted);
    const bool is_whole = text.size() < wanted;
    if (const std::size_t end = text.find_last_of("\r\n"); !is_whole && end != std::string_view::npos)
      text = text.substr(0, end + 1);
    parse_located(file, 0, text, [&] { look(file, text, is_whole); });
  }
}

std::string misfit(const array& column, std::string_view cell) {
  return fmt::format(
      "column '{}' is read as {}, which cannot hold {} as it is; the option `types` can give it "
      "another, such as string",
      column.name, type_name_of(column), shown(cell));
}

table respelt_rows::parsed_by(function_ref<table(std::string_view)> parse) const {
  const auto rows = [&](std::size_t first, std::size_t last) {
    const std::size_t end = last < starts.size() ? starts[last].first : text.size();
    return std::string_view{text}.substr(0, end).substr(starts[first].first);
  };
  std::string problem;
  try {
    return parse(text);
  } catch (const input_error& cause) {
    if (starts.empty()) throw;
    problem = cause.what();
  }
  std::size_t first = 0;
  for (std::size_t last = starts.size(); last - first > 1;) {
    const std::size_t middle = (first + last) / 2;
    try {
      parse(rows(first, middle));
      first = middle;
    } catch (const input_error& cause) {
      problem = cause.what();
      last = middle;
    }
  }
  throw bad_text{starts[first].second, problem + "; the option `types` sets a column's type"};
}

}  // namespace troupe::detail::formats
