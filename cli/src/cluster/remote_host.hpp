#pragma once

#include "base/system.hpp"
#include "cluster/host_file.hpp"

namespace troupe::cli {

/// Makes an in-memory file, which can be opened only through `path_of`.
detail::descriptor file_with_credentials(const std::string& text);
std::string path_of(const detail::descriptor& file);

/// Runs shell commands on a host, over ssh. On failure, a method throws an `error` with what the host said.
class remote_host {
public:
  explicit remote_host(const host& described) : host_{described} {}

  struct readiness {
    std::string address;  ///< The host's address, as this machine reached it.
    bool was_copied = false;
  };

  /// Copies this executable to the host, unless the host has it already.
  readiness install() const;
  /// Returns what the command printed. With `credentials`, those are sent on its input and named in a flag.
  std::string troupe(const std::vector<std::string>& arguments, const std::string& credentials = {}) const;
  std::string read_credentials() const;
  /// Returns whether the host had the executable.
  bool stop(bool purge) const;
  void uninstall() const;

private:
  std::string run(const std::string& script, const detail::descriptor& input = {}) const;

  const host& host_;
};

}  // namespace troupe::cli
