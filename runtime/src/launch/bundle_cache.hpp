#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>

#include "base/system.hpp"
#include "launch/messages.hpp"

namespace troupe::detail {

/// An executable, mapped so that it can be hashed and sent.
class bundle_source {
public:
  explicit bundle_source(const std::filesystem::path& path);
  explicit bundle_source(const descriptor& file) : contents_{file, mapping::access::read} {}

  std::span<const std::byte> bytes() const { return contents_.bytes(); }
  shipment identify() const;
  bundle_piece piece(const bundle_piece_wanted& wanted) const;

private:
  mapping contents_;
};

/// An executable on this node. The file goes with the last pointer to it.
using bundle_file = std::shared_ptr<const std::filesystem::path>;

/// A node's copies of executables, by hash. Each is fetched once, and kept while a job uses it.
class bundle_cache {
public:
  /// Gets the file, or else null and the reason.
  using callback = std::function<void(bundle_file, const std::string& problem)>;

  bundle_cache(outbox& out, std::filesystem::path folder) : out_{out}, folder_{std::move(folder)} {}

  /// Copies a local executable in, so that rebuilding it does not change a running job. Fills in `code`.
  bundle_file adopt(const std::filesystem::path& executable, code_bundle& code);
  /// The file gets the last part of `name`. Without a hash, `done` gets null and no problem.
  void fetch(const shipment& wanted, const std::filesystem::path& name, endpoint source, callback done);

  void on(endpoint from, const bundle_piece_wanted& message);
  void on(endpoint from, const bundle_piece& message);
  void on(endpoint from, const gone& message);

private:
  struct download {
    bundle_file file;
    descriptor writing;
    std::uint64_t size = 0;
    std::uint64_t received = 0;
    /// Everyone who wants it, with where they say it is. The first is the one being asked.
    std::vector<std::pair<endpoint, callback>> waiting{};
  };

  bundle_file find(const std::string& hash);
  download create(const shipment& wanted, const std::filesystem::path& name);
  void ask(const std::string& hash, const download& partial);
  void give_up_on_source(const std::string& hash, const std::string& problem);

  outbox& out_;
  std::filesystem::path folder_;
  std::uint64_t last_file_ = 0;
  std::map<std::string, std::weak_ptr<const std::filesystem::path>> files_;
  std::map<std::string, download> downloads_;
};

}  // namespace troupe::detail
