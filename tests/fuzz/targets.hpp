#pragma once

// Each target hands its input to one family of parsers. They may refuse it with an `input_error`, and
// anything else is a finding.

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::fuzz {

struct target {
  void (*run)(std::string_view input);
  /// Inputs that it accepts, for a fuzzer to start from.
  std::vector<std::string> (*examples)();
};

extern const target frames, direct_streams, values, requests, tables, graph_text, graph_files;

inline const std::map<std::string_view, const target*> targets{
    {"frames", &frames},          {"direct_streams", &direct_streams},
    {"values", &values},          {"requests", &requests},
    {"tables", &tables},          {"graph_text", &graph_text},
    {"graph_files", &graph_files}};

/// An empty folder of this process's own. The last one's files go.
std::filesystem::path fresh_folder();
void write_file(const std::filesystem::path& path, std::string_view contents);
std::string read_file(const std::filesystem::path& path);

}  // namespace troupe::fuzz
