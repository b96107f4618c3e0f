#include "cluster/remote_host.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <sstream>

#include "services/launch/bundle_cache.hpp"
#include "services/launch/child.hpp"
#include "services/launch/libraries.hpp"
#include "shell_word.hpp"
#include "troupe/detail/formats/arrow_module.hpp"
#include "troupe/errors.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

constexpr auto command_time_max = 300s;
/// Marks the start of the command's output, since a login script may print anything first.
constexpr std::string_view output_mark = "--- troupe ---\n";

/// A tar archive of the folder with Arrow, which in a wheel has the command's other libraries too. On a host
/// it becomes `troupe.libs`, beside `bin`.
descriptor pack_libraries() {
  const std::filesystem::path folder = formats::arrow_folder();
  if (folder.empty()) return {};
  descriptor archive = shared_memory("troupe-libraries", 0);
  const auto packed =
      run_command({"tar", "-C", folder, "-cf", fmt::format("/proc/{}/fd/{}", getpid(), archive.get()), "."},
                  command_time_max);
  if (packed.status.code != 0) throw error{"cannot pack troupe's libraries: " + packed.errors};
  return archive;
}

/// A login starts in the user's home folder.
std::string shell_path(std::string_view path) {
  if (path.starts_with('/')) return shell_word(path);
  return "\"$HOME\"/" + shell_word(path.starts_with("~/") ? path.substr(2) : path);
}

std::string trimmed(std::string text) {
  text.erase(text.find_last_not_of(" \r\n") + 1);
  return text.starts_with("troupe: ") ? text.substr(text.find(' ') + 1) : text;
}

}  // namespace

descriptor file_with_credentials(const std::string& text) {
  descriptor file = shared_memory("troupe-credentials", 0);
  write_all(file, bytes_of(text), "hold the credentials");
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

std::string path_of(const descriptor& file) {
  return fmt::format("/proc/self/fd/{}", file.get());
}

std::string remote_host::run(const std::string& script, const descriptor& input) const {
  std::string whole = "set -e; umask 077; export TROUPE_HOME=";
  whole += host_.home.empty() ? R"("${TROUPE_HOME:-${XDG_STATE_HOME:-$HOME/.local/state}/troupe}")"
                              : shell_path(host_.home);
  if (!host_.local.empty()) whole += " TROUPE_LOCAL=" + shell_path(host_.local);
  whole += fmt::format(R"(; troupe="$TROUPE_HOME/bin/troupe"; echo {}; {})",
                       shell_word(output_mark.substr(0, output_mark.size() - 1)), script);

  // Of two settings of one option, ssh takes the first.
  std::vector<std::string> command{"ssh"};
  command.insert(command.end(), host_.ssh.begin(), host_.ssh.end());
  command.insert(command.end(), {"-T", "-oBatchMode=yes", "-oConnectTimeout=10", "-oServerAliveInterval=5",
                                 "--", host_.name, "sh -c " + shell_word(whole)});
  const auto [status, output, errors] = run_command(command, command_time_max, input);
  const std::size_t mark = output.find(output_mark);
  if (status.code == 0 && mark != std::string::npos) return output.substr(mark + output_mark.size());
  if (const auto missing = library_missed_in(errors))
    throw error{fmt::format("it lacks the library {}, which troupe needs: install it there", *missing)};
  throw error{errors.empty() ? "ssh " + status.reason : trimmed(errors)};
}

remote_host::readiness remote_host::install() const {
  static const std::string hash = bundle_source{"/proc/self/exe"}.identify().hash;
  std::istringstream said{run(fmt::format(
      R"(set -- $SSH_CONNECTION; echo "$3"; if [ -x "$troupe" ] && grep -qs {} "$TROUPE_HOME/bin/.troupe-hash"; then echo has; fi)",
      hash))};
  readiness found;
  std::string has;
  said >> found.address >> has;
  found.was_copied = has.empty();
  // Install by renaming: hosts that share the folder may install at once, and nodes may run the old files.
  if (found.was_copied) {
    static const descriptor libraries = pack_libraries();
    if (libraries) {
      run(R"sh(mkdir -p "$TROUPE_HOME"; cd "$TROUPE_HOME"; draft=$(mktemp -d "$PWD/arriving.XXXXXX"); )sh"
          R"(trap 'rm -rf "$draft"' EXIT; cd "$draft"; mkdir troupe.libs; tar --no-same-owner -C troupe.libs -xf -; )"
          R"(find troupe.libs -type d -exec mkdir -p ../{} ';' -o -exec mv -f {} ../{} ';')",
          open_file(path_of(libraries), O_RDONLY));
    }
    run(fmt::format(
            R"sh(mkdir -p "$TROUPE_HOME/bin"; draft=$(mktemp "$troupe.XXXXXX"); trap 'rm -f "$draft"' EXIT; )sh"
            R"(cat >"$draft"; chmod 700 "$draft"; "$draft" --version; : >"$TROUPE_HOME/bin/.troupe-hash"; mv -f "$draft" "$troupe"; )"
            R"(echo {} >"$TROUPE_HOME/bin/.troupe-hash")",
            hash),
        open_file("/proc/self/exe", O_RDONLY));
  }
  return found;
}

std::string remote_host::troupe(const std::vector<std::string>& arguments,
                                const std::string& credentials) const {
  std::string command = "\"$troupe\"";
  for (const std::string& each : arguments) command += ' ' + shell_word(each);
  if (credentials.empty()) return run(command);
  return run(
      R"sh(given=$(mktemp "$TROUPE_HOME/arriving.XXXXXX"); trap 'rm -f "$given"' EXIT; cat >"$given"; )sh" +
          command + R"( --credentials "$given")",
      file_with_credentials(credentials));
}

std::string remote_host::read_credentials() const {
  return run(R"(cat "$TROUPE_HOME/credentials.pem")");
}

bool remote_host::stop(bool purge) const {
  return !run(fmt::format(R"(if [ -x "$troupe" ]; then "$troupe" stop {}; fi)", purge ? "--purge" : ""))
              .empty();
}

void remote_host::uninstall() const {
  run(R"(rm -f "$troupe" "$TROUPE_HOME/bin/.troupe-hash" "$TROUPE_HOME/cluster.json" "$TROUPE_HOME/credentials.pem" "$TROUPE_HOME/head.pem" "$TROUPE_HOME/authority.pem"; )"
      R"(rm -rf "$TROUPE_HOME/troupe.libs" "$TROUPE_HOME/credentials.pem.next" "$TROUPE_HOME/next-credentials"; )"
      R"(rmdir "$TROUPE_HOME/bin" "$TROUPE_HOME" 2>/dev/null || :)");
}

}  // namespace troupe::cli
