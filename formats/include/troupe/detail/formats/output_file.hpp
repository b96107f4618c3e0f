#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace troupe::detail::formats {

/// A file that appears whole or not at all. Until then it has no name, where the file system allows that.
/// One for a URL is built in the folder for temporary files.
class output_file {
public:
  /// Makes the folders above it. Throws `input_error` if it cannot be written.
  explicit output_file(std::string location);
  output_file(output_file&&) = delete;
  ~output_file();

  void append(std::string_view bytes) const;
  /// A path at which this process can read what it has appended.
  std::string draft() const;
  /// Replaces any file of that name.
  void commit() const;

private:
  struct state;
  std::unique_ptr<state> state_;
};

/// Waits until a local file is on its disk.
void make_durable(const std::string& location);

}  // namespace troupe::detail::formats
