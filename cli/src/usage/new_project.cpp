#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>

#include "admin/table.hpp"
#include "base/system.hpp"
#include "commands.hpp"
#include "shell_word.hpp"
#include "troupe/detail/buffer.hpp"
#include "troupe/errors.hpp"

namespace troupe::cli {
namespace {

constexpr std::string_view starter_cmake =
#include "embedded/CMakeLists.txt.inc"
    ;
constexpr std::string_view starter_cpp =
#include "embedded/primes.cpp.inc"
    ;
constexpr std::string_view starter_python =
#include "embedded/primes.py.inc"
    ;

void write_new(const std::filesystem::path& path, std::string_view text) {
  detail::write_all(detail::open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0666), detail::bytes_of(text),
                    "write " + path.string());
}

}  // namespace

int new_project(const std::string& name, bool in_python) {
  namespace fs = std::filesystem;
  const fs::path folder = name;
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder)))
    throw input_error{fmt::format("{} exists already: choose another name, or an empty folder", name)};
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (failure) throw input_error{fmt::format("cannot make the folder '{}': {}", name, failure.message())};

  if (in_python) {
    write_new(folder / "main.py", starter_python);
  } else {
    write_new(folder / "CMakeLists.txt", starter_cmake);
    write_new(folder / "main.cpp", starter_cpp);
    write_new(folder / ".gitignore", "/build/\n");
  }
  const char* const running =
      in_python ? "python3 main.py" : "cmake -B build && cmake --build build && build/app";
  fmt::print("To run it:\n  cd {} && {}\n", printable(shell_word(name)), running);
  return 0;
}

}  // namespace troupe::cli
