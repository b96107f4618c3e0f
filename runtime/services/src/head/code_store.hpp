#pragma once

#include "services/launch/bundle_cache.hpp"

namespace troupe::detail {

/// The files of programs that the head may have to start again. They lie in one folder, named by their
/// hashes, and outlive the head.
class code_store {
public:
  code_store(outbox& out, std::filesystem::path folder);

  /// Takes the frames that `fetch` waits for.
  void receive(const frame& in) { dispatch<bundle_piece, gone>(downloads_, in); }
  /// The files last only until `done` returns, unless it calls `keep`.
  void fetch(const code_bundle& code, endpoint source,
             std::function<void(code_files, const std::string& problem)> done) {
    downloads_.fetch(code, source, std::move(done));
  }
  void keep(const code_bundle& code, const code_files& files);
  void remove_all_but(const std::vector<const code_bundle*>& used) const;

  bool has(const std::string& hash) const;
  void send_piece(endpoint to, const bundle_piece_wanted& wanted) const;

private:
  outbox& out_;
  std::filesystem::path folder_;
  bundle_cache downloads_;
};

}  // namespace troupe::detail
