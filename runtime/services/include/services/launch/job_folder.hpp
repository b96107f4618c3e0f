#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>

#include "base/system.hpp"
#include "protocol/messages/launch.hpp"

namespace troupe::detail {

/// Packs a folder into one file for shipping, without `.git`. Throws `input_error` if it is too large.
descriptor pack_folder(const std::filesystem::path& folder);

/// `folder / relative`. Throws `input_error` if that would lie outside `folder`.
std::filesystem::path path_inside(const std::filesystem::path& folder, const std::filesystem::path& relative);

/// Where a job runs on one node. Once nothing uses it, only the files that the job wrote stay.
class job_folder {
public:
  /// `packed` is from `pack_folder`, or null.
  job_folder(std::filesystem::path path, const std::filesystem::path* packed);
  job_folder(job_folder&&) = delete;
  ~job_folder();

  const std::filesystem::path& path() const { return path_; }
  /// Whether the file came with the job, and has not been written since.
  bool is_as_shipped(const std::filesystem::path& file) const;

private:
  void unpack(const std::filesystem::path& packed);
  void remove_shipped() const;

  std::filesystem::path path_;
  std::set<std::filesystem::path> shipped_;
};

/// A node's job folders, by job name. It keeps the folders of the latest 100 jobs that wrote anything.
class job_folders {
public:
  job_folders(outbox& out, std::filesystem::path root) : out_{out}, root_{std::move(root)} {}

  std::shared_ptr<job_folder> open(const std::string& name, const std::filesystem::path* packed);

  void on(endpoint from, const files_wanted& message);
  void on(endpoint from, const file_piece_wanted& message);

private:
  void remove_oldest();

  outbox& out_;
  std::filesystem::path root_;
  std::map<std::string, std::weak_ptr<job_folder>> in_use_;
};

}  // namespace troupe::detail
