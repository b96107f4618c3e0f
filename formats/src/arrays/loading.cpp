#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include "arrays/module_name.hpp"
#include "base/system.hpp"
#include "troupe/detail/formats/arrow_module.hpp"
#include "troupe/detail/setup_timer.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::formats {
namespace {

/// Where the loader would look for a library that this program, or Python's extension, asks for.
std::vector<std::filesystem::path> library_path() {
  Dl_info symbol{};
  link_map* own = nullptr;
  Dl_serinfo size{};
  if (dladdr1(reinterpret_cast<void*>(&library_path), &symbol, reinterpret_cast<void**>(&own),
              RTLD_DL_LINKMAP) == 0 ||
      dlinfo(own, RTLD_DI_SERINFOSIZE, &size) != 0)
    return {};
  std::vector<Dl_serinfo> found(size.dls_size / sizeof size + 1, size);
  if (dlinfo(own, RTLD_DI_SERINFO, found.data()) != 0) return {};
  std::vector<std::filesystem::path> folders;
  for (const Dl_serpath& each : std::span{&found.front().dls_serpath[0], size.dls_cnt})
    folders.emplace_back(each.dls_name);
  return folders;
}

}  // namespace

std::filesystem::path arrow_folder() {
  std::vector<std::filesystem::path> folders = library_path();
  if (const std::string of_node = environment_variable(arrow_folder_variable); !of_node.empty())
    folders.emplace_back(of_node);
  for (const std::filesystem::path& folder : folders) {
    if (std::error_code ignored; exists(folder / TROUPE_ARROW_MODULE, ignored)) return canonical(folder);
  }
  return {};
}

const arrow_module& use_arrow() {
  static const arrow_module* const loaded = [] {
    const setup_timer timed;
    const std::filesystem::path folder = arrow_folder();
    if (folder.empty()) {
      throw error{
          "this needs " TROUPE_ARROW_MODULE
          ", which is neither where the program was linked nor beside its "
          "node's troupe command: install on this machine the troupe that the program was built with"};
    }
    void* const library = dlopen((folder / TROUPE_ARROW_MODULE).c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (!library) throw error{fmt::format("Arrow could not be loaded: {}", dlerror())};
    return reinterpret_cast<const arrow_module* (*)()>(dlsym(library, "troupe_arrow_module"))();
  }();
  return *loaded;
}

}  // namespace troupe::detail::formats
