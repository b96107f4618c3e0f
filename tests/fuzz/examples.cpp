// Checks that every target accepts its examples. Given a folder, it also writes them there, by target.

#include <iostream>

#include "targets.hpp"

int main(int argc, char** argv) try {
  for (const auto& [name, target] : troupe::fuzz::targets) {
    for (int number = 0; const std::string& example : target->examples()) {
      std::cout << name << ' ' << ++number << std::endl;
      target->run(example);
      if (argc < 2) continue;
      const std::filesystem::path folder = std::filesystem::path{argv[1]} / name;
      create_directories(folder);
      troupe::fuzz::write_file(folder / ("example-" + std::to_string(number)), example);
    }
  }
} catch (const std::exception& refusal) {
  std::cerr << refusal.what() << '\n';
  return 1;
}
