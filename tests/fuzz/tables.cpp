// The readers of datasets. The first character says which.

#include "files/formats.hpp"
#include "targets.hpp"
#include "troupe/detail/formats/npy_header.hpp"

namespace troupe::fuzz {
namespace {

using namespace detail::datasets;

void read_table(std::string_view input) {
  if (input.empty()) return;
  const std::vector<detail::formats::file_entry> files{{fresh_folder() / "table", input.size() - 1}};
  write_file(files.front().path, input.substr(1));
  const file_format format = input.front() == 'c'   ? file_format{survey_csv(files, {}, {}, {})}
                             : input.front() == 'j' ? file_format{survey_json(files, {}, {})}
                             : input.front() == 'n' ? file_format{npy_format{"data"}}
                                                    : file_format{line_format{}};
  const file_source source = source_of(files, format, 64);
  // A valid array may have any number of rows that hold nothing.
  int blocks_left = 10'000;
  for (const std::vector<file_piece>& block : blocks_of(source)) {
    for (const file_piece& each : block) read_piece(each);
    if (--blocks_left == 0) break;
  }
}

std::vector<std::string> example_tables() {
  return {"cid,name,price\n1,\"a \"\"b\"\"\",2.5\r\n2,,1e3\n",
          "c\uFEFFa;b\n1,5;true\n",
          "j{\"a\": 1, \"b\": [1.5, null], \"c\": {\"d\": \"e\"}}\n{\"a\": null}\n",
          "j[{\"at\": \"2024-01-31T10:00:00Z\"},\n {\"at\": null}]",
          "cMay\n\nday,n\n31.01.2024,1\n",
          "tone\r\n\ntwo",
          'n' + detail::npy_header_for(tensor<float>::zeros({0, 2}), 2) + std::string(16, '\0')};
}

}  // namespace

const target tables{read_table, example_tables};

}  // namespace troupe::fuzz
