// Usage: derive_protocol_version OUTPUT SCHEMA...
// Writes the source file that defines `protocol_version`. It is linked with every module that has messages.

#include <cstdio>
#include <fstream>
#include <iterator>
#include <regex>

#include "protocol/wire/layout.hpp"

using namespace troupe::detail;

const std::uint32_t troupe::detail::protocol_version = 0;

namespace {

std::string contents_of(const char* path) {
  std::ifstream file{path};
  return {std::istreambuf_iterator<char>{file}, {}};
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<wire_type> types = wire_types();
  const std::regex comment_or_space{R"(#.*|\s)"};
  for (int i = 2; i < argc; ++i)
    types.push_back({"", hash_text(std::regex_replace(contents_of(argv[i]), comment_or_space, ""))});

  const std::string source =
      "#include <cstdint>\nnamespace troupe::detail {\nextern const std::uint32_t protocol_version = " +
      std::to_string(version_of(std::move(types))) + "U;\n}\n";
  return source == contents_of(argv[1]) || std::ofstream{argv[1]} << source << std::flush ? 0 : 1;
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
