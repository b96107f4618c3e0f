#pragma once

#include <filesystem>

#include "troupe/data/batch.hpp"
#include "troupe/detail/function_ref.hpp"

namespace troupe::graph::internal {

/// Whether the name is that of a Parquet or an Arrow file.
bool is_columnar(const std::string& file);

/// Reads Parquet, Arrow or CSV files in this process, a row group or a few MiB at a time. `begin` is called
/// before each file's rows. Throws `input_error`.
void read_table_files(const std::filesystem::path& path, detail::function_ref<void(const std::string&)> begin,
                      detail::function_ref<void(const data::batch&)> add);

}  // namespace troupe::graph::internal
