#include <fmt/format.h>

#include "commands.hpp"

namespace troupe::cli {

int convert_graph(const std::string& input, const std::string& output,
                  const graph::convert_options& options) {
  const graph::summary converted = graph::convert(input, output, options);
  fmt::print("Wrote {}\n{}\n", output, to_string(converted));
  return 0;
}

}  // namespace troupe::cli
