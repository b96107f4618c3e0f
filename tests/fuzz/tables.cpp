// The readers of datasets. The first character says which.

#include "files/csv.hpp"
#include "files/jsonl.hpp"
#include "targets.hpp"
#include "text/npy_header.hpp"

namespace troupe::fuzz {
namespace {

using namespace detail::datasets;

void read_table(std::string_view input) {
  if (input.empty()) return;
  const std::vector<std::string> files{fresh_folder() / "table"};
  write_file(files.front(), input.substr(1));
  const file_format format = input.front() == 'c'   ? file_format{csv_format_of(files, {})}
                             : input.front() == 'j' ? file_format{jsonl_format_of(files, {})}
                             : input.front() == 'n' ? file_format{npy_format{"data"}}
                                                    : file_format{line_format{}};
  const file_source source = source_of(files, format, 64);
  for (const std::vector<file_piece>& block : blocks_of(source)) {
    for (const file_piece& each : block) read_piece(each);
  }
}

std::vector<std::string> example_tables() {
  return {"cid,name,price\n1,\"a \"\"b\"\"\",2.5\r\n2,,1e3\n", "c\uFEFFa;b\n1,5;true\n",
          "j{\"a\": 1, \"b\": [1.5, null], \"c\": {\"d\": \"e\"}}\n{\"a\": null}\n", "tone\r\n\ntwo",
          'n' + detail::npy_header_for(tensor<float>::zeros({0, 2}), 2) + std::string(16, '\0')};
}

}  // namespace

const target tables{read_table, example_tables};

}  // namespace troupe::fuzz
