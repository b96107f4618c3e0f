#include <arrow/buffer.h>
#include <arrow/filesystem/filesystem.h>
#include <arrow/filesystem/localfs.h>
#include <arrow/io/compressed.h>
#include <arrow/io/memory.h>
#include <arrow/util/compression.h>
#include <dlfcn.h>

#include <map>
#include <mutex>
#include <set>

#include "bridge.hpp"

namespace troupe::detail::formats {
namespace {

namespace fs = arrow::fs;

struct place {
  std::shared_ptr<fs::FileSystem> system;
  std::string path;
};

/// Each kind of object store is a large library of its own.
void load_file_system(std::string_view scheme) {
  static const std::map<std::string_view, std::string_view> kinds{
      {"s3", "s3"}, {"gs", "gcs"}, {"gcs", "gcs"}, {"abfs", "azure"}, {"abfss", "azure"}};
  static std::set<std::string_view> loaded;
  const auto kind = kinds.find(scheme);
  if (kind == kinds.end())
    throw input_error{fmt::format("there is no file system '{}', only s3, gs and abfs", scheme)};
  if (loaded.contains(kind->second)) return;
  Dl_info core{};
  dladdr(reinterpret_cast<void*>(&fs::LoadFileSystemFactories), &core);
  const auto library = std::filesystem::path{core.dli_fname}.replace_filename(
      fmt::format(TROUPE_ARROW_FILE_SYSTEMS, kind->second));
  checked(fs::LoadFileSystemFactories(library.c_str()));
  loaded.insert(kind->second);
}

/// Only a URL's host and query are read as those of a URL, so names with `%` or spaces stay as they are.
place place_of(const std::string& path) {
  static std::mutex mutex;
  static auto* const roots =
      new std::map<std::string, place>{{"", {std::make_shared<fs::LocalFileSystem>(), ""}}};
  const std::size_t host = path.starts_with('/') ? 0 : path.find("://") + 3;
  const std::size_t query = host == 0 ? path.size() : std::min(path.find('?'), path.size());
  const std::size_t below = std::min(path.find('/', host), query);
  const std::string root = path.substr(0, below) + path.substr(query);
  const std::scoped_lock lock{mutex};
  if (!roots->contains(root)) {
    load_file_system(path.substr(0, host - 3));
    place found;
    found.system = checked(fs::FileSystemFromUri(root, &found.path));
    if (roots->size() == 1) std::atexit(fs::EnsureFinalized);
    roots->emplace(root, std::move(found));
  }
  place found = roots->at(root);
  found.path += path.substr(below, query - below);
  while (found.path.size() > 1 && found.path.ends_with('/')) found.path.pop_back();
  return found;
}

/// The query of a URL may hold a token.
template <class Action>
auto at_path(const std::string& path, const Action& action) {
  return about(path.starts_with('/') ? path : path.substr(0, path.find('?')),
               [&] { return action(place_of(path)); });
}

class source_stream final : public arrow::io::InputStream {
public:
  explicit source_stream(byte_source read) : read_{std::move(read)} {}

  arrow::Result<std::int64_t> Read(std::int64_t size, void* out) override {
    const auto count =
        static_cast<std::int64_t>(read_({static_cast<char*>(out), static_cast<std::size_t>(size)}));
    position_ += count;
    return count;
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t size) override {
    std::shared_ptr<arrow::ResizableBuffer> bytes = checked(arrow::AllocateResizableBuffer(size));
    checked(bytes->Resize(checked(Read(size, bytes->mutable_data())), false));
    return bytes;
  }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

private:
  byte_source read_;
  std::int64_t position_ = 0;
};

std::shared_ptr<arrow::util::Codec> codec_named(std::string_view name) {
  // Arrow's own level for gzip is the slowest.
  const int level = name == "gzip" ? 6 : arrow::util::kUseDefaultCompressionLevel;
  return checked(
      arrow::util::Codec::Create(checked(arrow::util::Codec::GetCompressionType(std::string{name})), level));
}

class arrow_files final : public file_systems {
  entry_kind kind_at(const std::string& path) const override {
    const fs::FileInfo found =
        at_path(path, [](const place& at) { return checked(at.system->GetFileInfo(at.path)); });
    return found.type() == fs::FileType::NotFound ? entry_kind::absent
           : found.IsDirectory()                  ? entry_kind::folder
                                                  : entry_kind::file;
  }

  std::vector<file_entry> list(const std::string& path) const override {
    return at_path(path, [&](const place& at) {
      std::vector<file_entry> files;
      const fs::FileInfo top = checked(at.system->GetFileInfo(at.path));
      if (top.IsFile()) files.push_back({path, static_cast<std::uint64_t>(top.size())});
      if (!top.IsDirectory()) return files;
      fs::FileSelector all;
      all.base_dir = at.path;
      all.recursive = true;
      const std::size_t query = path.starts_with('/') ? path.size() : std::min(path.find('?'), path.size());
      const std::string folder = path.substr(0, path.find_last_not_of('/', query - 1) + 1);
      for (const fs::FileInfo& each : checked(at.system->GetFileInfo(all))) {
        if (each.IsFile())
          files.push_back({folder + each.path().substr(at.path.size()) + path.substr(query),
                           static_cast<std::uint64_t>(each.size())});
      }
      return files;
    });
  }

  opened_url open(const std::string& path) const override {
    const auto file =
        at_path(path, [](const place& at) { return checked(at.system->OpenInputFile(at.path)); });
    const auto skip = [=](std::uint64_t count) {
      checked(file->Seek(std::min<std::int64_t>(checked(file->Tell()) + count, checked(file->GetSize()))));
    };
    return {[=](std::span<char> room) { return checked(file->Read(std::ssize(room), room.data())); }, skip};
  }

  void write(const std::string& path, const byte_source& bytes) const override {
    at_path(path, [&](const place& at) {
      const auto out = checked(at.system->OpenOutputStream(at.path));
      try {
        std::vector<char> room(1 << 20);
        while (const std::size_t count = bytes(room))
          checked(out->Write(room.data(), static_cast<std::int64_t>(count)));
        checked(out->Close());
      } catch (...) {
        // The stream's destructor would otherwise complete the file.
        std::ignore = out->Abort();
        throw;
      }
    });
  }

  void move(const std::string& from, const std::string& to) const override {
    at_path(to, [&](const place& at) {
      if (to.starts_with('/')) checked(at.system->CreateDir(std::filesystem::path{to}.parent_path()));
      checked(at.system->Move(place_of(from).path, at.path));
    });
  }

  void remove(const std::string& path) const override {
    const entry_kind kind = kind_at(path);
    if (kind == entry_kind::absent) return;
    at_path(path, [&](const place& at) {
      checked(kind == entry_kind::folder ? at.system->DeleteDir(at.path) : at.system->DeleteFile(at.path));
    });
  }

  byte_source unpacked(byte_source packed, std::string_view codec) const override {
    const auto decoder = codec_named(codec);
    const auto in = checked(arrow::io::CompressedInputStream::Make(
        decoder.get(), std::make_shared<source_stream>(std::move(packed))));
    return [decoder, in](std::span<char> room) { return checked(in->Read(std::ssize(room), room.data())); };
  }

  buffer packed(std::string_view bytes, std::string_view codec) const override {
    const auto encoder = codec_named(codec);
    const auto memory = checked(arrow::io::BufferOutputStream::Create());
    const auto out = checked(arrow::io::CompressedOutputStream::Make(encoder.get(), memory));
    checked(out->Write(bytes));
    checked(out->Close());
    const std::shared_ptr<arrow::Buffer> result = checked(memory->Finish());
    return {result, bytes_of(std::string_view{*result})};
  }
};

}  // namespace

input_file open_input(const std::string& path) {
  const place at = place_of(path);
  const fs::FileInfo found = checked(at.system->GetFileInfo(at.path));
  return {checked(at.system->OpenInputFile(found)),
          fmt::format("{} {} {}", path, found.size(), found.mtime().time_since_epoch().count())};
}

const file_systems& the_file_systems() {
  static const arrow_files systems;
  return systems;
}

}  // namespace troupe::detail::formats
