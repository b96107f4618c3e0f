#include <fcntl.h>
#include <unistd.h>

#include "connect.hpp"
#include "troupe/errors.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

std::string format_for(const std::filesystem::path& output) {
  const std::string extension = output.extension();
  return extension.empty() || extension == ".gv" ? "dot" : extension.substr(1);
}

}  // namespace

int dump(const target& cluster, const std::string& job, dump_options options, const std::string& output) {
  if (options.format.empty()) options.format = format_for(output);
  if (output.empty() && options.format == "png" && isatty(STDOUT_FILENO)) {
    throw input_error{"a PNG would garble the terminal: give -o FILE"};
  }
  const auto records = connect(cluster).ask<std::vector<job_record>>(port::jobs, records_wanted{.job = job});
  const std::string drawing = detail::dump(records, options);
  const descriptor file =
      output.empty() ? descriptor{dup(STDOUT_FILENO)} : open_file(output, O_WRONLY | O_CREAT | O_TRUNC, 0666);
  write_all(file, bytes_of(drawing), "write the drawing");
  return 0;
}

}  // namespace troupe::cli
