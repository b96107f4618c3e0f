#include "troupe/detail/formats/locations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <charconv>
#include <map>

#include "troupe/errors.hpp"

namespace troupe::detail::formats {
namespace {

constexpr std::string_view null_partition = "__HIVE_DEFAULT_PARTITION__";

std::string percent_encoded(std::string_view text) {
  std::string out;
  for (const unsigned char c : text) {
    const bool is_safe =
        c < 0x80 && (std::isalnum(c) != 0 ||
                     std::string_view{"-._~"}.find(static_cast<char>(c)) != std::string_view::npos);
    out += is_safe ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return out;
}

std::string percent_decoded(std::string_view text) {
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char code = 0;
    const char* const digits = text.data() + at + 1;
    const bool is_escape = text[at] == '%' && at + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2;
    out += is_escape ? static_cast<char>(code) : text[at];
    if (is_escape) at += 2;
  }
  return out;
}

}  // namespace

bool is_url(std::string_view location) {
  const std::size_t colon = location.find(':');
  return colon != std::string_view::npos && colon < location.find('/') &&
         location.substr(colon).starts_with("://");
}

std::string located(const std::filesystem::path& given) {
  const std::string& text = given.native();
  if (text.empty()) throw input_error{"the path is empty"};
  if (!is_url(text)) return absolute(given);
  const std::size_t host = text.find("://") + 3;
  if (text.starts_with("file://"))
    return percent_decoded(text.substr(std::min(text.find('/', host), text.size())));
  const std::string authority = text.substr(host, text.find('/', host) - host);
  if (const std::size_t at = authority.find('@'); at != std::string::npos && authority.find(':') < at)
    throw input_error{"a URL must not hold a password: give the store's keys in its environment variables"};
  return text;
}

std::string without_query(const std::string& location) {
  return is_url(location) ? location.substr(0, location.find('?')) : location;
}

std::string joined(const std::string& folder, std::string_view name) {
  const std::string path = without_query(folder);
  return fmt::format("{}{}{}{}", path, path.ends_with('/') ? "" : "/", name, folder.substr(path.size()));
}

file_ending ending_of(const std::string& location) {
  static const std::map<std::string, std::string> codecs{{".gz", "gzip"}, {".bz2", "bz2"},   {".zst", "zstd"},
                                                         {".lz4", "lz4"}, {".br", "brotli"}, {".xz", "xz"},
                                                         {".zip", "zip"}};
  std::filesystem::path name = boost::to_lower_copy(without_query(location), std::locale::classic());
  const auto codec = codecs.find(name.extension());
  if (codec != codecs.end()) name.replace_extension();
  return {name.has_extension() ? name.extension().string().substr(1) : "",
          codec == codecs.end() ? "" : codec->second};
}

partition_values partitions_in(const std::string& file) {
  partition_values found;
  for (const std::string folder : std::filesystem::path{without_query(file)}.parent_path()) {
    const std::size_t equals = folder.find('=');
    if (equals == 0 || std::ranges::count(folder, '=') != 1) continue;
    const std::string value = folder.substr(equals + 1);
    found.emplace_back(percent_decoded(folder.substr(0, equals)),
                       value == null_partition ? std::nullopt : std::optional{percent_decoded(value)});
  }
  return found;
}

std::string partition_folder(std::string_view key, std::optional<std::string_view> value) {
  std::string name = percent_encoded(key);
  // A leading `.` or `_` would make the folder hidden.
  if (name.starts_with('.') || name.starts_with('_'))
    name.replace(0, 1, name.starts_with('.') ? "%2E" : "%5F");
  return name + '=' + (value ? percent_encoded(*value) : std::string{null_partition});
}

bool is_hidden(const std::string& file, const std::string& folder) {
  const std::string below = without_query(file).substr(without_query(joined(folder, "")).size() - 1);
  return below.starts_with("/_") || below.find("/.") != std::string::npos;
}

}  // namespace troupe::detail::formats
