#pragma once

#include "files/formats.hpp"
#include "text/text_file.hpp"

namespace troupe::detail::datasets {

/// Throws `bad_text`.
void require_utf8(std::string_view text);

/// Calls `look(file, text, is_whole)` for the files that types are taken from: all of a small input, or else
/// the first MiB of a few files. The text ends with a line.
void sample_files(const std::vector<std::string>& files,
                  function_ref<void(const std::string&, std::string_view, bool)> look);

}  // namespace troupe::detail::datasets
