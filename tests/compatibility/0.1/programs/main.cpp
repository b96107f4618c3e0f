#include <iostream>
#include <map>

#include "parts.hpp"

int main(int argc, char** argv) try {
  const auto cluster = troupe::init(argc, argv,
                                    {.cpus = 2,
                                     .store_bytes = 256 << 20,
                                     .address = "",
                                     .resources = {{"licence", 1}},
                                     .gpus = 0,
                                     .spill_dir = ""});
  const std::map<std::string, void (*)(const words&)> parts{
      {"tasks", use_tasks},       {"actors", use_actors},    {"dags", use_dags},
      {"datasets", use_datasets}, {"graphs", use_graphs},    {"history", leave_history},
      {"batches", read_batches},  {"hold", hold_everything}, {"defaults", use_defaults},
      {"will", leave_a_will}};
  expect(argc > 1);
  parts.at(argv[1])({argv + 2, argv + argc});
} catch (const std::exception& cause) {
  std::cerr << cause.what() << '\n';
  return 1;
}
