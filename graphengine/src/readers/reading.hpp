#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/text/progress_bar.hpp"
#include "convert/conversion.hpp"
#include "troupe/detail/formats/text_file.hpp"
#include "troupe/graph/convert.hpp"

namespace troupe::graph::internal {

using detail::bad_text;
using detail::shown;

struct input_files {
  std::filesystem::path given;
  std::vector<std::string> main{};
  std::vector<std::string> node_tables{};
};

/// Whole rows of one file, and where their records go.
struct text_piece {
  origin origin_of(const char* at) const {
    return {start.file, (start.offset + (at - text.data())) & origin::no_line};
  }

  std::string_view text;
  origin start;
  spill::writer& out;
};

class reading {
public:
  reading(const input_files& input, const convert_options& given, conversion& into);

  origin add_source(std::string file) { return output.add_source({std::move(file)}); }
  /// One table of nodes says that they have one set of ids.
  std::optional<bool> shared_ids() const { return files.node_tables.empty() ? options.shared_ids : true; }
  void advance(std::int64_t bytes);

  /// Parses a file from `offset` on, in pieces on all cores. `parse` throws `bad_text`. With a `separator`, a
  /// line break in quotes ends no row.
  void parse_text(const std::string& file, std::uint64_t offset, std::optional<char> separator,
                  const std::function<void(const text_piece&)>& parse);

  const input_files& files;
  const convert_options& options;
  conversion& output;
  spill& records = output.records();

private:
  std::int64_t bytes_ = 0;
  detail::progress_bar progress_;
};

/// About the first MiB of a text file, in whole lines.
std::string head_of(const std::string& file);

/// From a name in `feature_types`. Throws `input_error`.
feature_form form_named(int id, const std::string& name);

// These throw `bad_text`, saying that `what` was expected.
std::int64_t parse_natural(std::string_view text, std::string_view what, std::int64_t most = INT64_MAX);

[[noreturn]] void reject(std::string_view text, std::string_view what);

}  // namespace troupe::graph::internal
