// Sums eight squares in pairs, and draws the DAG: as DOT on stdout, or into the file given.
//
//     draw_dag squares.svg

#include <iostream>
#include <troupe/troupe.hpp>
#include <vector>

int square(int start, int offset) {
  return (start + offset) * (start + offset);
}

int add(int a, int b) {
  return a + b;
}

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);

  auto [start] = troupe::inputs<int>("start");
  std::vector<troupe::node<int>> terms(8);
  for (int offset = 0; offset < 8; ++offset) terms[offset] = troupe::task<square>().bind(start, offset);
  for (std::size_t next = 0; next + 1 < terms.size(); next += 2) {
    terms.push_back(troupe::task<add>().bind(terms[next], terms[next + 1]));
  }
  const troupe::node<int> sum = terms.back().name("sum");

  try {
    if (argc > 1) {
      troupe::save_drawing(sum, argv[1]);
    } else {
      std::cout << troupe::to_dot(sum);
    }
  } catch (const troupe::input_error& wrong) {
    std::cerr << wrong.what() << '\n';
    return 2;
  }
  return sum.execute(1).get() == 204 ? 0 : 1;
}
