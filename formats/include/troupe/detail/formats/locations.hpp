// Where files are: a location is an absolute path, or a URL such as `s3://bucket/key?region=eu-north-1`.
#pragma once

#include "troupe/detail/formats/arrow_module.hpp"

namespace troupe::detail::formats {

bool is_url(std::string_view location);
/// Makes a path absolute. Throws `input_error` for a URL with a password, which would reach logs and
/// drawings.
std::string located(const std::filesystem::path& given);
/// For messages, since a query may hold a token.
std::string without_query(const std::string& location);
std::string joined(const std::string& folder, std::string_view name);

struct file_ending {
  std::string extension;  ///< In lower case, without its dot.
  std::string codec;      ///< From a further extension, such as `gzip` for `.gz`.
};

file_ending ending_of(const std::string& location);

/// Parsed from folders named `KEY=VALUE`. An unset value is a null.
using partition_values = std::vector<std::pair<std::string, std::optional<std::string>>>;

partition_values partitions_in(const std::string& file);
std::string partition_folder(std::string_view key, std::optional<std::string_view> value);

/// Whether a name below `folder` starts with `.`, or a name directly in it starts with `_`.
bool is_hidden(const std::string& file, const std::string& folder);
/// The files that files, folders and patterns stand for. A folder gives those that are not hidden, in name
/// order, and if any has one of the `extensions`, only those. Throws `input_error` if an input has no files.
std::vector<file_entry> list_files(const std::vector<std::filesystem::path>& inputs,
                                   const std::vector<std::string>& extensions = {});

}  // namespace troupe::detail::formats
