#pragma once

#include <filesystem>

#include "commands.hpp"

namespace troupe::cli {

struct host {
  std::string name{};     ///< As ssh takes it.
  std::string address{};  ///< The address that the host's nodes listen on.
  std::vector<std::string> ssh{};
  std::string home{};  ///< Empty for the host's default.
  std::string local{};
  int nodes = 1;
  node_options each{};
};

struct host_file {
  std::vector<host> hosts;  ///< The first is the head.
  int port = 0;

  /// Throws `input_error`, with the line.
  static host_file read(const std::filesystem::path& path);
};

}  // namespace troupe::cli
