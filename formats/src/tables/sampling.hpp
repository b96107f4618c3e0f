#pragma once

#include "troupe/detail/formats/arrow_module.hpp"
#include "troupe/detail/formats/text_file.hpp"

namespace troupe::detail::formats {

/// Calls `look(file, text, is_whole)` for the files that types are taken from: all of a small input, or else
/// the first MiB of a few files. The text ends with a line.
void sample_files(const std::vector<file_entry>& files,
                  function_ref<void(const std::string&, std::string_view, bool)> look);

/// Says that a cell is not of its column's type, and what to do.
std::string misfit(const array& column, std::string_view cell);

/// Rows that were respelt for Arrow, and where each came from.
struct respelt_rows {
  void begin_row(const char* origin) { starts.emplace_back(text.size(), origin); }
  /// Arrow does not say which row it refuses, so this tries halves until it can throw `bad_text` for one.
  table parsed_by(function_ref<table(std::string_view)> parse) const;

  std::string text{};
  std::vector<std::pair<std::size_t, const char*>> starts{};
};

}  // namespace troupe::detail::formats
