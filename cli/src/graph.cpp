#include <iostream>

#include "commands.hpp"

namespace troupe::cli {

int convert_graph(const std::string& input, const std::string& output, const graph::convert_options& options) {
  const graph::summary converted = graph::convert(input, output, options);
  std::cout << "Wrote " << output << ": " << converted << '\n';
  return 0;
}

}  // namespace troupe::cli
