#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>

#include "base/system.hpp"
#include "protocol/messages/launch.hpp"

namespace troupe::detail {

/// Only text that passes this check may become part of a path.
bool is_hash(std::string_view text);

/// Lists the executable, the packed folder and then the libraries.
std::vector<shipped_file> shipped_files_in(const code_bundle& code);

class bundle_source {
public:
  explicit bundle_source(const std::filesystem::path& path);
  explicit bundle_source(const descriptor& file) : contents_{file, mapping::access::read} {}

  std::span<const std::byte> bytes() const { return contents_.bytes(); }
  shipped_file identify() const;
  bundle_piece piece(const bundle_piece_wanted& wanted) const;

private:
  mapping contents_;
};

/// An executable on this node. The file is deleted with the last pointer to it.
using bundle_file = std::shared_ptr<const std::filesystem::path>;

struct code_files {
  bundle_file executable{};
  bundle_file files{};
  std::vector<bundle_file> libraries{};
};

/// A node's copies of executables, by hash. Each is fetched once, and kept while a job uses it.
class bundle_cache {
public:
  bundle_cache(outbox& out, std::filesystem::path folder) : out_{out}, folder_{std::move(folder)} {}

  /// Copies a local file in, so that rebuilding it does not change a running job. Fills in `identity`.
  bundle_file adopt(const std::filesystem::path& file, const std::filesystem::path& name,
                    shipped_file& identity);
  void fetch(const code_bundle& code, endpoint source,
             std::function<void(code_files, const std::string& problem)> done);

  void on(endpoint from, const bundle_piece_wanted& message);
  void on(endpoint from, const bundle_piece& message);
  void on(endpoint from, const gone& message);

private:
  using callback = std::function<void(bundle_file, const std::string& problem)>;

  struct download {
    bundle_file file;
    descriptor writing;
    std::uint64_t size = 0;
    std::uint64_t received = 0;
    /// The callers that want the file, each with its source. Only the first source is being asked.
    std::vector<std::pair<endpoint, callback>> waiting{};
  };

  /// The file is named after the last part of `name`. On failure, `done` gets null and the reason.
  void fetch(const shipped_file& wanted, const std::filesystem::path& name, endpoint source, callback done);
  bundle_file find(const std::string& hash);
  download create(const shipped_file& wanted, const std::filesystem::path& name);
  void ask(const std::string& hash, const download& partial);
  void give_up_on_source(const std::string& hash, const std::string& problem);

  outbox& out_;
  std::filesystem::path folder_;
  std::uint64_t last_file_ = 0;
  std::map<std::string, std::weak_ptr<const std::filesystem::path>> files_;
  std::map<std::string, download> downloads_;
};

}  // namespace troupe::detail
