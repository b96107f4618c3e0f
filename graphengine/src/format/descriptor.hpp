#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "format/file.hpp"

namespace troupe::graph::internal {

/// A file or folder, open for reading.
class descriptor {
public:
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  explicit descriptor(const std::filesystem::path& path)
      : number_{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)} {
    if (number_ < 0) throw_errno(path);
  }
  descriptor(const descriptor&) = delete;
  descriptor& operator=(const descriptor&) = delete;
  ~descriptor() { ::close(number_); }

  int number() const { return number_; }

  struct stat status() const {
    struct stat facts {};
    ::fstat(number_, &facts);
    return facts;
  }

private:
  int number_;
};

}  // namespace troupe::graph::internal
