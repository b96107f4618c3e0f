#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace troupe::test {

/// Far longer than anything should take, so that only a hang reaches it.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr std::chrono::seconds wait_limit{120};
#else
inline constexpr std::chrono::seconds wait_limit{30};
#endif

/// Polls until `condition` holds. Returns false once `wait_limit` has run out.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);

bool is_running(int pid);

/// Whether the address lies in this process's mapping of its node's store.
bool is_in_store(const void* address);

/// A path under `TROUPE_TEST_DATA`. If it is missing, this prints why the test is skipped and returns
/// nothing, or throws when `TROUPE_REQUIRE_TEST_DATA` is set.
std::optional<std::filesystem::path> test_data(const std::filesystem::path& relative);

/// A new folder that is removed with its contents.
class scratch_folder {
public:
  scratch_folder();
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }
  std::filesystem::path write(std::string_view name, std::string_view contents) const;

private:
  std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& path);

}  // namespace troupe::test
