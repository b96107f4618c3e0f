#include "services/launch/bundle_cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>

#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t piece_bytes = std::size_t{1} << 20;

void remove_bundle(const std::filesystem::path* file) {
  std::error_code ignored;
  std::filesystem::remove_all(file->parent_path(), ignored);
  delete file;
}

}  // namespace

std::vector<shipped_file> shipped_files_in(const code_bundle& code) {
  std::vector<shipped_file> all{code.executable, code.files};
  std::ranges::transform(code.libraries, std::back_inserter(all), &library::file);
  return all;
}

bool is_hash(std::string_view text) {
  return text.size() == 32 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bundle_source::bundle_source(const std::filesystem::path& path)
    : contents_{open_file(path, O_RDONLY), mapping::access::read} {}

shipped_file bundle_source::identify() const {
  const XXH128_hash_t sum = XXH3_128bits(bytes().data(), bytes().size());
  return {fmt::format("{:016x}{:016x}", sum.high64, sum.low64), bytes().size()};
}

bundle_piece bundle_source::piece(const bundle_piece_wanted& wanted) const {
  const auto rest = bytes().subspan(std::min<std::size_t>(wanted.offset, bytes().size()));
  return {wanted.hash, wanted.offset, buffer{nullptr, rest.first(std::min(piece_bytes, rest.size()))}};
}

bundle_file bundle_cache::find(const std::string& hash) {
  std::erase_if(files_, [](const auto& each) { return each.second.expired(); });
  const auto found = files_.find(hash);
  return found == files_.end() ? nullptr : found->second.lock();
}

bundle_cache::download bundle_cache::create(const shipped_file& wanted, const std::filesystem::path& name) {
  // The file keeps its name, which is what `ps` and crash reports show.
  const auto folder = folder_ / fmt::format("{}-{}", wanted.hash, ++last_file_);
  std::filesystem::create_directories(folder);
  bundle_file file{new std::filesystem::path{folder / (name.has_filename() ? name.filename() : "program")},
                   remove_bundle};
  descriptor writing = open_file(*file, O_WRONLY | O_CREAT | O_EXCL, 0700);
  return {std::move(file), std::move(writing), wanted.size};
}

bundle_file bundle_cache::adopt(const std::filesystem::path& file, const std::filesystem::path& name,
                                shipped_file& identity) {
  const bundle_source source{file};
  identity = source.identify();
  if (bundle_file known = find(identity.hash)) return known;
  const download copy = create(identity, name);
  write_all(copy.writing, source.bytes(), "store the program");
  files_[identity.hash] = copy.file;
  return copy.file;
}

void bundle_cache::fetch(const code_bundle& code, endpoint source,
                         std::function<void(code_files, const std::string&)> done) {
  struct pending_files {
    code_files files;
    std::size_t missing;
    decltype(done) finish;
    std::string problem{};
  };
  const std::size_t libraries = code.libraries.size();
  const auto all = std::make_shared<pending_files>(
      pending_files{{.libraries = std::vector<bundle_file>(libraries)}, 2 + libraries, std::move(done)});
  const auto fetch_into = [&](bundle_file& place, const shipped_file& wanted, const std::string& name) {
    fetch(wanted, name, source, [all, &place](bundle_file file, const std::string& problem) {
      place = std::move(file);
      if (!problem.empty()) all->problem = problem;
      if (--all->missing == 0) all->finish(std::move(all->files), all->problem);
    });
  };
  fetch_into(all->files.files, code.files, "files");
  for (std::size_t i = 0; i < libraries; ++i)
    fetch_into(all->files.libraries[i], code.libraries[i].file, code.libraries[i].name);
  fetch_into(all->files.executable, code.executable, code.arguments.front());
}

void bundle_cache::fetch(const shipped_file& wanted, const std::filesystem::path& name, endpoint source,
                         callback done) {
  if (bundle_file known = find(wanted.hash); known || wanted.hash.empty()) return done(std::move(known), {});
  try {
    if (!is_hash(wanted.hash)) throw error{"its hash is damaged"};
    if (!downloads_.contains(wanted.hash)) downloads_.emplace(wanted.hash, create(wanted, name));
  } catch (const std::exception& cause) {
    return done(nullptr, cause.what());
  }
  download& partial = downloads_.at(wanted.hash);
  partial.waiting.emplace_back(source, std::move(done));
  if (partial.waiting.size() == 1) ask(wanted.hash, partial);
}

void bundle_cache::ask(const std::string& hash, const download& partial) {
  const endpoint source = partial.waiting.front().first;
  out_.send(source, watch{});
  out_.send(source, bundle_piece_wanted{hash, partial.received});
}

void bundle_cache::on(endpoint from, const bundle_piece_wanted& message) {
  try {
    if (const bundle_file file = find(message.hash))
      return out_.send(from, bundle_source{*file}.piece(message));
  } catch (const error&) {
    // Someone has removed the file; the answer is the same as if we never had it.
  }
  out_.send(from, bundle_piece{message.hash, message.offset});
}

void bundle_cache::on(endpoint from, const bundle_piece& message) {
  const auto found = downloads_.find(message.hash);
  if (found == downloads_.end()) return;
  download& partial = found->second;
  if (from != partial.waiting.front().first || message.offset != partial.received) return;
  if (message.bytes.empty()) return give_up_on_source(message.hash, "its sender no longer has it");

  std::string problem;
  try {
    write_all(partial.writing, message.bytes.span(), "store the program");
    partial.received += message.bytes.size();
    if (partial.received < partial.size) return ask(message.hash, partial);
    if (bundle_source{*partial.file}.identify().hash != message.hash)
      throw error{"it changed while it was being sent"};
    files_[message.hash] = partial.file;
  } catch (const error& cause) {
    problem = cause.what();
    partial.file = nullptr;
  }
  // The kernel refuses to run a file that is open for writing.
  partial.writing = {};
  const auto finished = downloads_.extract(found);
  for (const auto& [source, done] : finished.mapped().waiting) done(finished.mapped().file, problem);
}

void bundle_cache::on(endpoint from, const gone& message) {
  std::vector<std::string> stranded;
  for (const auto& [hash, partial] : downloads_) {
    if (partial.waiting.front().first == from) stranded.push_back(hash);
  }
  for (const std::string& hash : stranded) give_up_on_source(hash, "its sender " + message.reason);
}

void bundle_cache::give_up_on_source(const std::string& hash, const std::string& problem) {
  download& partial = downloads_.at(hash);
  const callback done = std::move(partial.waiting.front().second);
  partial.waiting.erase(partial.waiting.begin());
  if (partial.waiting.empty()) {
    downloads_.erase(hash);
  } else {
    ask(hash, partial);
  }
  done(nullptr, problem);
}

}  // namespace troupe::detail
