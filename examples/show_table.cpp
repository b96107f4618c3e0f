// Prints the columns and the rows of a Parquet, CSV, JSON or text file, as troupe reads them.

#include <unistd.h>

#include <fstream>
#include <iostream>
#include <troupe/data.hpp>

namespace data = troupe::data;

data::dataset open_table(const std::string& path) {
  if (path.find(".parquet") != std::string::npos) return data::read_parquet(path);
  if (path.find(".json") != std::string::npos) return data::read_jsonl(path);
  return path.find(".txt") != std::string::npos ? data::read_text(path) : data::read_csv(path);
}

int main(int argc, char** argv) try {
  const auto cluster = troupe::init(argc, argv);
  if (argc != 2) throw troupe::input_error{"usage: show_table FILE"};
  const data::dataset table = open_table(argv[1]);
  std::cout << table.take(0).schema() << '\n';

  const auto copy = std::filesystem::temp_directory_path() / ("table-" + std::to_string(getpid()) + ".jsonl");
  table.limit(100).write_jsonl(copy);
  for (const std::string& line : data::read_text(copy).iter_rows<std::string>()) std::cout << line << '\n';
  std::filesystem::remove(copy);
} catch (const troupe::error& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
