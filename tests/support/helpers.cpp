#include "support/helpers.hpp"

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <thread>

namespace troupe::test {

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + wait_limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
  return true;
}

bool is_in_store(const void* address) {
  std::ifstream maps{"/proc/self/maps"};
  const auto wanted = reinterpret_cast<std::uintptr_t>(address);
  for (std::string line; std::getline(maps, line);) {
    const std::uintptr_t start = std::stoull(line, nullptr, 16);
    const std::uintptr_t end = std::stoull(line.substr(line.find('-') + 1), nullptr, 16);
    if (start <= wanted && wanted < end) return line.find("troupe-store") != std::string::npos;
  }
  return false;
}

bool is_running(int pid) {
  return ::kill(pid, 0) == 0;
}

std::optional<std::filesystem::path> test_data(const std::filesystem::path& relative) {
  const char* const given = std::getenv("TROUPE_TEST_DATA");
  const auto path = std::filesystem::absolute(given ? given : TROUPE_SOURCE_DIR "/../shared/data") / relative;
  if (std::filesystem::exists(path)) return path;
  const std::string reason = path.string() + " is missing; set TROUPE_TEST_DATA to the test data's folder";
  if (std::getenv("TROUPE_REQUIRE_TEST_DATA")) throw std::runtime_error{reason};
  std::cerr << "SKIPPED a test: " << reason << '\n';
  return std::nullopt;
}

scratch_folder::scratch_folder() {
  std::string pattern = std::filesystem::temp_directory_path() / "troupe-test-XXXXXX";
  if (!mkdtemp(pattern.data())) throw std::runtime_error{"cannot create " + pattern};
  path_ = pattern;
}

scratch_folder::~scratch_folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path scratch_folder::write(std::string_view name, std::string_view contents) const {
  std::ofstream{path_ / name, std::ios::binary} << contents;
  return path_ / name;
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream contents;
  contents << std::ifstream{path, std::ios::binary}.rdbuf();
  return contents.str();
}

}  // namespace troupe::test
