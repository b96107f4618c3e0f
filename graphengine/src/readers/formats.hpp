#pragma once

#include "readers/reading.hpp"

namespace troupe::graph::internal {

struct input_format {
  std::string_view name;
  void (*read)(reading&);
};

// All of these throw `input_error`.

input_files find_files(const std::filesystem::path& input, const convert_options& options);
/// The format that the options name, or that the files look like. It must accept every option that is set.
const input_format& format_of(const input_files& files, const convert_options& options);

bool is_deepgnn_binary(const std::filesystem::path& folder);

void read_edgelist(reading& job);
void read_json(reading& job);
void read_tsv(reading& job);
void read_binary(reading& job);
void read_plain(reading& job);
void read_parquet(reading& job);
void read_npy(reading& job);

}  // namespace troupe::graph::internal
