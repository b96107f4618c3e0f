#include "core/calls/library_functions.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <xxhash.h>

#include <filesystem>
#include <map>
#include <mutex>

#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

struct loaded_object {
  std::uintptr_t address = 0;
  std::uintptr_t base = 0;
  const char* path = "";  ///< Empty for the executable.
};

/// `dladdr` would also search the symbols, which takes milliseconds for each function.
loaded_object object_with(const void* address) {
  loaded_object found{reinterpret_cast<std::uintptr_t>(address)};
  const auto visit = [](dl_phdr_info* each, std::size_t, void* wanted) {
    auto& search = *static_cast<loaded_object*>(wanted);
    for (const auto& segment : std::span{each->dlpi_phdr, each->dlpi_phnum}) {
      if (segment.p_type != PT_LOAD || search.address - each->dlpi_addr - segment.p_vaddr >= segment.p_memsz)
        continue;
      search = {search.address, each->dlpi_addr, each->dlpi_name};
      return 1;
    }
    return 0;
  };
  dl_iterate_phdr(visit, &found);
  return found;
}

struct library_table {
  std::mutex mutex;
  std::multimap<function_id, function_info> functions;
};

library_table& loaded_libraries() {
  static auto* const only = new library_table;
  return *only;
}

}  // namespace

std::optional<function_id> register_if_in_library(const function_info& function) {
  static const std::uintptr_t runtime_base = object_with(reinterpret_cast<const void*>(&object_with)).base;
  const loaded_object home = object_with(reinterpret_cast<const void*>(function.invoke));
  if (*home.path == '\0' || home.base == runtime_base) return std::nullopt;
  // A call may come after the program has closed the library.
  dlopen(home.path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);

  const std::string identity =
      fmt::format("{} {} {} {}", function.name, function.owner, function.type, home.address - home.base);
  const auto id = static_cast<function_id>(XXH3_64bits(identity.data(), identity.size()) % library_bit +
                                           library_bit + (function.is_batched ? batched_bit : 0));
  const std::lock_guard lock{loaded_libraries().mutex};
  auto& functions = loaded_libraries().functions;
  // The same library may be loaded under two paths.
  if (const auto known = functions.find(id); known == functions.end() || known->second.name != function.name)
    functions.emplace(id, function)->second.library = std::filesystem::absolute(home.path);
  return id;
}

const function_info* find_library_function(function_id id) {
  const std::lock_guard lock{loaded_libraries().mutex};
  const auto [first, last] = loaded_libraries().functions.equal_range(id);
  if (first == last) return nullptr;
  if (std::next(first) != last) {
    throw input_error{fmt::format("the names {} and {} have the same hash: rename one of them",
                                  first->second.name, std::next(first)->second.name)};
  }
  return &first->second;
}

std::vector<const function_info*> library_functions() {
  const std::lock_guard lock{loaded_libraries().mutex};
  std::vector<const function_info*> all;
  for (const auto& [id, each] : loaded_libraries().functions) all.push_back(&each);
  return all;
}

}  // namespace troupe::detail
