#include "cluster/host_file.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <CLI/Error.hpp>
#include <CLI/Validators.hpp>
#include <set>

#include "base/format_version.hpp"
#include "cluster/resource_flag.hpp"
#include "troupe/detail/formats/text_file.hpp"
#include "troupe/errors.hpp"

namespace troupe::cli {
namespace {

constexpr int format_version = 1;
constexpr std::size_t bytes_max = std::size_t{4} << 20;

[[noreturn]] void refuse(const toml::source_region& where, std::string_view problem) {
  throw input_error{fmt::format("{}:{}: {}", where.path ? *where.path : "", where.begin.line, problem)};
}

struct setting {
  std::string_view key;
  const toml::node& given;

  [[noreturn]] void require(std::string_view what) const {
    refuse(given.source(), fmt::format("{} must be {}", key, what));
  }

  std::string text() const {
    const auto value = given.value_exact<std::string>();
    if (!value || value->empty() || std::ranges::any_of(*value, [](unsigned char c) { return c < ' '; }))
      require("text in quotes, on one line");
    return *value;
  }

  template <class T>
  T number(T least, T most) const {
    const auto value = given.is_number() ? given.value<T>() : std::nullopt;
    if (!value || !(*value >= least && *value <= most))
      require(fmt::format("a {}number from {} to {}", std::is_integral_v<T> ? "whole " : "", least, most));
    return *value;
  }

  std::uint64_t size() const {
    if (!given.is_string()) return number<std::int64_t>(0, INT64_MAX);
    std::string bytes = text();
    try {
      if (CLI::AsSizeValue{false}(bytes).empty()) return std::stoull(bytes);
    } catch (const std::exception&) {
      // CLI11 refuses a size either by returning a message or by throwing.
    }
    require("a size, such as \"512MB\"");
  }

  std::vector<std::string> words() const {
    if (!given.is_array()) require("a list of text");
    std::vector<std::string> all;
    for (const toml::node& each : *given.as_array()) all.push_back(setting{key, each}.text());
    return all;
  }

  std::vector<std::string> resources() const {
    if (!given.is_table()) require("a table, such as { fpga = 2 }");
    std::vector<std::string> flags;
    for (const auto& [name, amount] : *given.as_table()) {
      flags.push_back(fmt::format("{}={}", name.str(), setting{name.str(), amount}.number(0.0, 1e15)));
      if (!parse_resource(flags.back())) require("names with amounts, such as { fpga = 2 }");
    }
    return flags;
  }
};

/// Handles the keys that are allowed both at the top level and in a host.
void apply(const setting& value, host& to) {
  const std::string_view key = value.key;
  if (key == "ssh")
    to.ssh = value.words();
  else if (key == "home")
    to.home = value.text();
  else if (key == "local")
    to.local = value.text();
  else if (key == "nodes")
    to.nodes = value.number(1, 1000);
  else if (key == "cpus")
    to.each.cpus = value.number(0.0, 1e6);
  else if (key == "gpus")
    to.each.gpus = value.number(0, 1024);
  else if (key == "memory_bytes")
    to.each.memory_bytes = value.size();
  else if (key == "memory_limit")
    to.each.memory_limit = value.size();
  else if (key == "store_bytes")
    to.each.store_bytes = value.size();
  else if (key == "spill_dir")
    to.each.spill_dir = value.text();
  else if (key == "resources")
    to.each.resources = value.resources();
  else if (key == "labels")
    to.each.labels = value.words();
  else
    refuse(value.given.source(),
           fmt::format(
               "there is no key '{}' here. A host takes name, address, ssh, home, local, nodes, cpus, gpus, "
               "memory_bytes, memory_limit, store_bytes, spill_dir, resources and labels; the top takes "
               "hosts and "
               "port too",
               key));
}

host read_host(const toml::node& entry, host made) {
  const toml::table none;
  if (!entry.is_table()) made.name = setting{"a host", entry}.text();
  for (const auto& [key, given] : entry.is_table() ? *entry.as_table() : none) {
    const setting value{key.str(), given};
    if (value.key == "name")
      made.name = value.text();
    else if (value.key == "address")
      made.address = value.text();
    else
      apply(value, made);
  }
  if (made.name.empty() || made.name.starts_with('-') || made.name.find(' ') != std::string::npos)
    refuse(entry.source(), "a host needs a name as ssh takes it, such as \"me@10.0.0.2\"");
  return made;
}

toml::table parse(const std::filesystem::path& path) try {
  const detail::opened_file file = detail::open_text(path);
  const std::string_view text = file.bytes->peek(bytes_max + 1);
  if (text.size() > bytes_max) file.bytes->fail("a list of hosts may have up to 4 MiB");
  return toml::parse(text, path.string());
} catch (const toml::parse_error& wrong) {
  refuse(wrong.source(), wrong.description());
}

}  // namespace

host_file host_file::read(const std::filesystem::path& path) {
  const toml::table top = parse(path);
  detail::refuse_if_newer(path, top["version"].value_or(format_version), format_version);
  host_file file;
  host defaults;
  for (const auto& [key, given] : top) {
    const setting value{key.str(), given};
    if (value.key == "port")
      file.port = value.number(0, UINT16_MAX);
    else if (value.key == "version")
      value.number(1, format_version);
    else if (value.key != "hosts")
      apply(value, defaults);
  }
  const toml::array* const listed = top["hosts"].as_array();
  if (!listed || listed->empty())
    throw input_error{fmt::format("{} lists no hosts: write hosts = [\"HEAD\", \"ANOTHER\"]", path.string())};
  std::set<std::tuple<std::string, std::vector<std::string>, std::string>> seen;
  for (const toml::node& each : *listed) {
    const host& added = file.hosts.emplace_back(read_host(each, defaults));
    if (!seen.emplace(added.name, added.ssh, added.home).second)
      refuse(each.source(),
             fmt::format("{} is listed twice: for several nodes on it, set nodes", added.name));
  }
  return file;
}

}  // namespace troupe::cli
