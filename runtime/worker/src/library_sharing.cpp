#include "library_sharing.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "core/calls/library_functions.hpp"
#include "services/launch/libraries.hpp"
#include "session.hpp"

namespace troupe::detail {
namespace {

value with_files(const std::string& path) {
  shared_library library{path};
  std::vector<std::string> paths = own_libraries_of(path);
  paths.push_back(path);
  for (const std::filesystem::path each : paths) {
    const auto contents = std::make_shared<mapping>(open_file(each, O_RDONLY), mapping::access::read);
    library.files.emplace(each.filename(), buffer{contents, contents->bytes()});
  }
  return encode(std::optional{std::move(library)});
}

/// Returns the loader's message, or nothing.
std::optional<std::string> problem_opening(const std::string& path) {
  if (dlopen(path.c_str(), RTLD_NOW | RTLD_NODELETE)) return std::nullopt;
  return dlerror();
}

/// Loads the files from memory. One that needs another fails until that is loaded, and is then tried again.
std::optional<std::string> problem_loading(const shared_library& library) {
  // The loader knows a library by its path, so the descriptor's number must never be used again.
  static auto* const kept = new std::vector<descriptor>;
  const std::string own_name = std::filesystem::path{library.path}.filename();
  std::vector<std::string> pending;
  for (const auto& [name, bytes] : library.files) {
    if (name != own_name && dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD)) continue;
    write_all(kept->emplace_back(shared_memory(name.c_str(), 0)), bytes.span(), "copy " + name);
    pending.push_back(fmt::format("/proc/{}/fd/{}", getpid(), kept->back().get()));
  }
  std::optional<std::string> problem;
  const auto opens = [&](const std::string& path) { return !(problem = problem_opening(path)); };
  while (std::erase_if(pending, opens) > 0) {
  }
  return problem;
}

std::vector<endpoint> likely_holders(const session& active) {
  std::vector<endpoint> found{active.job().program};
  if (this_call) found.insert(found.end(), {this_call->caller, this_call->header.actor.creator});
  std::erase_if(found, [&](endpoint each) { return !each || each.is_service() || each == active.self(); });
  return found;
}

}  // namespace

void library_server::on(endpoint from, const library_wanted& message) {
  // The answer is a reply of its own even if it fails, since the asker waits for it.
  const auto send = [this, from, reply = message.reply](const outcome& result) {
    core_.objects.send(from, resolved{reply, result});
  };
  try {
    const function_info* const found = find_library_function(message.function);
    // A copy in memory has no path by which its own libraries could be found.
    if (!found || found->library.starts_with("/proc/")) return send({});
    if (from.node == core_.self().node) return send({pack(std::optional{shared_library{found->library}})});
    reader_.start();
    reader_.push([this, send, path = found->library] {
      outcome result;
      try {
        if (!packed_.contains(path)) packed_.emplace(path, with_files(path));
        result = {packed_.at(path)};
      } catch (const error& cause) {
        result = failed_with({failure_kind::input, cause.what()});
      }
      const event_loop::guard held = core_.threads.lock();
      send(result);
      core_.threads.touch();
    });
  } catch (const error& cause) {
    send(failed_with({failure_kind::input, cause.what()}));
  }
}

void load_library_of(function_id function) {
  static auto* const loading = new std::mutex;
  // A function is known before the rest of its library is initialised, so every caller takes the lock.
  const std::lock_guard lock{*loading};
  if (find_library_function(function)) return;
  const auto active = current_session();
  for (const endpoint holder : likely_holders(*active)) {
    if (find_library_function(function)) return;
    std::optional<shared_library> library;
    try {
      library =
          decode<decltype(library)>(get_value(active->request(holder, library_wanted{.function = function})));
    } catch (const object_lost_error&) {
      continue;
    }
    if (!library) continue;
    if (const auto problem =
            library->files.empty() ? problem_opening(library->path) : problem_loading(*library))
      throw input_error{fmt::format("a worker could not load {}: {}", library->path, *problem)};
    if (!find_library_function(function))
      throw input_error{library->path + " has changed since the program loaded it"};
  }
  if (!find_library_function(function))
    throw input_error{"a function is in a library that neither its caller nor the job's program has loaded"};
}

}  // namespace troupe::detail
