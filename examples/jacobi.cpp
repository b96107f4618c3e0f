// Solves for the heat in a plate by Jacobi's method, on durable actors that each have a strip of it. Kill
// their workers or nodes while it runs: it has no code for that, and the answer is the same to the bit.
//
//     jacobi [SWEEPS]

#include <iostream>
#include <string>
#include <troupe/troupe.hpp>
#include <vector>

using row = std::vector<double>;

constexpr std::size_t width = 64;
constexpr std::size_t strip_height = 8;
constexpr std::size_t strip_count = 4;

struct strip {
  row first() const { return rows.front(); }
  row last() const { return rows.back(); }
  std::vector<row> all() const { return rows; }

  void sweep(const row& above, const row& below) {
    const std::vector<row> old = rows;
    for (std::size_t y = 0; y < old.size(); ++y) {
      const row& up = y == 0 ? above : old[y - 1];
      const row& down = y + 1 == old.size() ? below : old[y + 1];
      for (std::size_t x = 1; x + 1 < width; ++x)
        rows[y][x] = (up[x] + down[x] + old[y][x - 1] + old[y][x + 1]) / 4;
    }
  }

  std::vector<row> rows;
};

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);
  const int sweeps = argc > 1 ? std::stoi(argv[1]) : 200;
  const row hot(width, 100);
  const row cold(width, 0);

  std::vector<troupe::handle<strip>> strips(strip_count);
  for (auto& each : strips)
    each = troupe::actor<strip>({.durable = true}).remote(std::vector(strip_height, cold));

  for (int sweep = 0; sweep < sweeps; ++sweep) {
    std::vector<troupe::ref<row>> above{troupe::put(hot)};
    std::vector<troupe::ref<row>> below;
    for (std::size_t i = 0; i + 1 < strip_count; ++i) {
      above.push_back(strips[i].method<&strip::last>().remote());
      below.push_back(strips[i + 1].method<&strip::first>().remote());
    }
    below.push_back(troupe::put(cold));
    std::vector<troupe::ref<void>> swept(strip_count);
    for (std::size_t i = 0; i < strip_count; ++i)
      swept[i] = strips[i].method<&strip::sweep>().remote(above[i], below[i]);
    troupe::get(swept);
  }

  std::vector<row> plate;
  for (const auto& each : strips)
    std::ranges::move(each.method<&strip::all>().remote().get(), std::back_inserter(plate));
  strip whole{std::vector(strip_count * strip_height, cold)};
  for (int sweep = 0; sweep < sweeps; ++sweep) whole.sweep(hot, cold);
  std::cout << (plate == whole.rows ? "the same as" : "not what comes out") << " in one process\n";
  return plate == whole.rows ? 0 : 1;
}
