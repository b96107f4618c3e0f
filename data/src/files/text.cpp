#include "files/text.hpp"

#include <simdjson.h>

#include <algorithm>

namespace troupe::detail::datasets {

void require_utf8(std::string_view text) {
  if (simdjson::validate_utf8(text)) return;
  while (true) {
    const std::string_view line = take_line(text);
    if (!simdjson::validate_utf8(line))
      throw bad_text{line.data(), "this is not UTF-8: save the file as that"};
  }
}

void sample_files(const std::vector<std::string>& files,
                  function_ref<void(const std::string&, std::string_view, bool)> look) {
  constexpr std::uint64_t small_input_bytes = 16 << 20;
  constexpr std::size_t sampled_files = 8;
  std::uint64_t total = 0;
  for (auto file = files.begin(); file != files.end() && total <= small_input_bytes; ++file)
    total += size_of_file(*file);
  const bool is_small = total <= small_input_bytes;
  const std::size_t count = is_small ? files.size() : std::min(files.size(), sampled_files);

  for (std::size_t i = 0; i < count; ++i) {
    const std::string& file = files[i * files.size() / count];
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

}  // namespace troupe::detail::datasets
