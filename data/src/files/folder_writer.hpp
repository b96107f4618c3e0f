#pragma once

#include "files/block_writing.hpp"

namespace troupe::detail::datasets {

/// Adds files to a folder, all of them or none. Workers write them in a hidden folder inside it, and they
/// are moved to their places once every block has one.
class folder_writer {
public:
  /// `extension` is for the new files. With `replaces`, `commit` deletes the folder's existing files.
  folder_writer(std::string folder, output_format format, std::string extension, bool replaces);
  folder_writer(folder_writer&&) = delete;
  /// Removes all that it has not committed.
  ~folder_writer();

  const std::string& staging() const { return staging_; }
  void add(written_rows block);
  /// A folder that would otherwise have no file gets one with no rows, if `no_rows` has columns.
  void commit(const data::batch& no_rows);

private:
  struct entry {
    staged_file file;
    data::batch columns;
  };

  void remove_older() const;

  std::string folder_;
  output_format format_;
  std::string extension_;
  bool replaces_;
  std::string id_;
  std::string staging_;
  bool is_new_;
  std::vector<formats::file_entry> older_;
  std::vector<entry> files_;
  data::batch columns_;
  std::vector<std::string> moved_;
};

}  // namespace troupe::detail::datasets
