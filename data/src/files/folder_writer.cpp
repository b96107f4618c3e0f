#include "files/folder_writer.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/entropy.hpp"
#include "batches/tables.hpp"
#include "data/batches/unify.hpp"
#include "files/file_writer.hpp"
#include "troupe/detail/formats/locations.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

/// The id begins with the time, so that a folder's files are read in the order written.
std::string new_write_id() {
  const auto now = std::chrono::system_clock::now();
  const auto microseconds =
      std::chrono::duration_cast<std::chrono::microseconds>(now.time_since_epoch()).count();
  return fmt::format("{:%Y%m%dT%H%M%S}{:06}-{:012x}", fmt::gmtime(std::chrono::system_clock::to_time_t(now)),
                     microseconds % 1'000'000, fresh_seed() >> 16);
}

/// The folders between a file that is gone and `top`, as far as they are empty.
void remove_empty_folders(const std::string& file, const std::string& top) {
  std::filesystem::path folder = std::filesystem::path{file}.parent_path();
  while (!formats::is_url(file) && folder.native().size() > top.size() && ::rmdir(folder.c_str()) == 0)
    folder = folder.parent_path();
}

/// Overwriting must not delete a linked folder's files, but readers would still see them if they stayed.
void refuse_linked_folders(const std::string& folder) {
  if (formats::is_url(folder) || !std::filesystem::is_directory(folder)) return;
  for (const auto& each : std::filesystem::recursive_directory_iterator{folder}) {
    if (each.is_symlink() && each.is_directory())
      throw input_error{
          fmt::format("cannot overwrite {}: {} is a link to another folder", folder, each.path().native())};
  }
}

}  // namespace

folder_writer::folder_writer(std::string folder, output_format format, std::string extension, bool replaces)
    : folder_{std::move(folder)},
      format_{std::move(format)},
      extension_{std::move(extension)},
      replaces_{replaces},
      id_{new_write_id()},
      staging_{formats::joined(folder_, ".troupe-" + id_)},
      is_new_{use_arrow().files.kind_at(folder_) == formats::entry_kind::absent} {
  if (replaces_) {
    refuse_linked_folders(folder_);
    older_ = use_arrow().files.list(folder_);
  }
  // Hidden files stay, since they may belong to other writers that have not finished.
  std::erase_if(older_, [&](const formats::file_entry& each) {
    return each.path.find("/.", formats::without_query(folder_).size() - 1) != std::string::npos;
  });
  if (formats::is_url(folder_)) return;
  std::error_code failure;
  std::filesystem::create_directories(staging_, failure);
  if (failure) throw input_error{fmt::format("cannot write {}: {}", folder_, failure.message())};
}

folder_writer::~folder_writer() {
  // A task that has been cancelled may add a file while the folder is being emptied.
  for (int attempt = 0; attempt < 3; ++attempt) {
    try {
      for (const std::string& file : moved_) {
        use_arrow().files.remove(file);
        remove_empty_folders(file, folder_);
      }
      use_arrow().files.remove(staging_);
      break;
    } catch (const std::exception&) {
      // What is left is hidden from readers.
    }
  }
  if (is_new_ && !formats::is_url(folder_)) ::rmdir(folder_.c_str());
}

void folder_writer::add(written_rows block) {
  if (block.rows == 0) return;
  if (format_.kind != output_kind::json) columns_ = common_columns(columns_, block.no_rows);
  for (staged_file& file : block.files) {
    if (const std::optional<buffer> bytes = std::exchange(file.bytes, {})) {
      const formats::output_file out{file.location};
      out.append(bytes->text());
      out.commit();
    }
    files_.push_back({std::move(file), block.no_rows});
  }
}

void folder_writer::commit(const data::batch& no_rows) {
  if (files_.empty() && (is_new_ || replaces_) && !no_rows.columns().empty()) {
    files_.push_back({{{}, formats::joined(staging_, "empty")}, columns_ = no_rows});
    file_writer empty{files_.back().file.location, format_};
    empty.expect(no_rows);
    empty.commit();
  }
  // All files get the same columns, since other tools take the schema from any one file.
  for (const auto& [file, columns] : files_) {
    if (needs_rewriting(columns, columns_, format_)) {
      file_writer again{file.location, format_};
      again.expect(columns_);
      again.copy(file.location, columns);
      again.commit();
    }
    if (!older_.empty()) formats::make_durable(file.location);
  }
  for (const auto& [file, columns] : files_) {
    moved_.push_back(formats::joined(
        folder_, fmt::format("{}{}_{:06}.{}", file.partition, id_, moved_.size(), extension_)));
    use_arrow().files.move(file.location, moved_.back());
  }
  moved_.clear();
  is_new_ = false;
  remove_older();
}

void folder_writer::remove_older() const {
  for (const formats::file_entry& file : older_) {
    use_arrow().files.remove(file.path);
    remove_empty_folders(file.path, folder_);
  }
}

}  // namespace troupe::detail::datasets
