#include <fcntl.h>
#include <fmt/core.h>

#include <set>

#include "admin/connect.hpp"
#include "admin/survey.hpp"
#include "commands.hpp"
#include "services/launch/job_folder.hpp"

namespace troupe::cli {
namespace {

using namespace detail;
namespace fs = std::filesystem;

struct download {
  node_id node;
  job_file source;
  fs::path target;
};

/// The file appears whole or not at all.
std::uint64_t copy(head_client& head, const std::string& job, const download& file) {
  fs::create_directories(file.target.parent_path());
  const fs::path draft = file.target.string() + ".part-" + random_name();
  const descriptor out = open_file(draft, O_WRONLY | O_CREAT | O_EXCL, file.source.executable ? 0777 : 0666);
  try {
    for (std::uint64_t offset = 0;;) {
      const auto piece =
          head.ask<buffer>(file.node, port::launcher, file_piece_wanted{{}, job, file.source.path, offset});
      if (piece.empty()) {
        fs::rename(draft, file.target);
        return offset;
      }
      write_all(out, piece.span(), "write " + file.target.string());
      offset += piece.size();
    }
  } catch (...) {
    fs::remove(draft);
    throw;
  }
}

}  // namespace

int fetch(const target& cluster, const std::string& job, const std::string& output) {
  head_client head = connect(cluster);
  const std::string name =
      head.ask<output_page>(port::jobs, output_wanted{.job = job, .position = INT64_MAX}).job.name;
  const fs::path folder = output.empty() ? name : output;

  std::vector<download> downloads;
  std::set<std::string> taken;
  for (const auto& [node, files] :
       survey<std::vector<job_file>>(head, port::launcher, files_wanted{.job = name})) {
    for (const job_file& each : files) {
      const std::string suffix = taken.insert(each.path).second ? "" : "." + to_string(node);
      const fs::path& path =
          downloads.emplace_back(download{node, each, path_inside(folder, each.path + suffix)}).target;
      if (fs::exists(fs::symlink_status(path)))
        throw error{fmt::format("{} exists already: give another -o DIR", path.string())};
    }
  }
  if (downloads.empty()) {
    fmt::print(
        "Job {} has written no file in a folder of its own. Without --working-dir, it runs in the folder "
        "that it was "
        "submitted from, on the nodes that have that folder.\n",
        name);
  }
  for (const download& each : downloads)
    fmt::print("{} ({})\n", each.target.string(), format_bytes(copy(head, name, each)));
  return 0;
}

}  // namespace troupe::cli
