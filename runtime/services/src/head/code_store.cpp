#include "head/code_store.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <set>

namespace troupe::detail {

code_store::code_store(outbox& out, std::filesystem::path folder)
    : out_{out}, folder_{std::move(folder)}, downloads_{out, folder_ / "arriving"} {
  std::error_code never_made;
  std::filesystem::remove_all(folder_ / "arriving", never_made);
}

void code_store::keep(const code_bundle& code, const code_files& files) {
  std::vector<bundle_file> arrived{files.executable, files.files};
  arrived.insert(arrived.end(), files.libraries.begin(), files.libraries.end());
  for (std::size_t i = 0; const shipped_file& each : shipped_files_in(code)) {
    const bundle_file& file = arrived[i++];
    if (!file || has(each.hash)) continue;
    checked(fsync(open_file(*file, O_RDONLY).get()), "store the program");
    checked(link(file->c_str(), (folder_ / each.hash).c_str()), "store the program");
  }
}

void code_store::remove_all_but(const std::vector<const code_bundle*>& used) const {
  std::set<std::string> hashes;
  for (const code_bundle* const code : used) {
    for (const shipped_file& file : shipped_files_in(*code)) hashes.insert(file.hash);
  }
  std::error_code ignored;
  for (const auto& each : std::filesystem::directory_iterator{folder_, ignored}) {
    const std::string name = each.path().filename();
    if (is_hash(name) && !hashes.contains(name)) std::filesystem::remove(each, ignored);
  }
}

bool code_store::has(const std::string& hash) const {
  std::error_code ignored;
  return is_hash(hash) && std::filesystem::exists(folder_ / hash, ignored);
}

void code_store::send_piece(endpoint to, const bundle_piece_wanted& wanted) const {
  try {
    if (is_hash(wanted.hash)) return out_.send(to, bundle_source{folder_ / wanted.hash}.piece(wanted));
  } catch (const error& cause) {
    spdlog::error("{}", cause.what());
  }
  out_.send(to, bundle_piece{wanted.hash, wanted.offset});
}

}  // namespace troupe::detail
