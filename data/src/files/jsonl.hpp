#pragma once

#include "files/formats.hpp"

namespace troupe::detail::datasets {

jsonl_format jsonl_format_of(const std::vector<std::string>& files, const data::jsonl_options& options);

/// Throws `bad_text`.
data::batch parse_jsonl(std::string_view text, const table& read);

}  // namespace troupe::detail::datasets
