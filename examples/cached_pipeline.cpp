// A pipeline of cached steps, each of which says when it runs. Run it, change `summarise` and its version,
// and run it again: only that step runs, and `troupe dump last --diff` draws what was saved.
//
//     cached_pipeline [COUNT [VERSION]]

#include <algorithm>
#include <iostream>
#include <numeric>
#include <random>
#include <string>
#include <troupe/troupe.hpp>
#include <vector>

using readings = std::vector<double>;

readings measure(int count, int seed) {
  std::cout << "measure runs\n";
  std::mt19937 random(seed);
  readings made(count);
  std::ranges::generate(made, [&] { return static_cast<double>(random() % 1000); });
  return made;
}

readings clean(readings raw) {
  std::cout << "clean runs\n";
  std::erase_if(raw, [](double each) { return each >= 900; });
  return raw;
}

double summarise(const std::vector<readings>& parts) {
  std::cout << "summarise runs\n";
  double sum = 0;
  double count = 0;
  for (const readings& each : parts) {
    sum = std::accumulate(each.begin(), each.end(), sum);
    count += static_cast<double>(each.size());
  }
  return sum / count;
}

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);

  auto [count] = troupe::inputs<int>("count");
  const std::vector parts{
      troupe::task<clean>({.cache = "v1"}).bind(troupe::task<measure>({.cache = "v1"}).bind(100'000, 1)),
      troupe::task<clean>({.cache = "v1"}).bind(troupe::task<measure>({.cache = "v1"}).bind(count, 2))};
  const auto summary = troupe::task<summarise>({.cache = argc > 2 ? argv[2] : "v1"}).bind(parts);

  const double mean = summary.execute(argc > 1 ? std::stoi(argv[1]) : 100'000).get();
  std::cout << "mean " << mean << '\n';
  return mean > 440 && mean < 460 ? 0 : 1;
}
