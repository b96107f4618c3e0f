// Factors a matrix tile by tile, with plain tasks or as a DAG. With `slow`, one call of 275 is held up, and
// `troupe dump last -o cholesky.svg` and `troupe dump last --profile` both point to it.
//
//     cholesky [dag] [slow]

#include <algorithm>
#include <cmath>
#include <iostream>
#include <map>
#include <thread>
#include <troupe/troupe.hpp>

constexpr int tiles = 10;
constexpr int side = 192;

using tile = std::vector<double>;

double entry(int row, int column) {
  return 1.0 / (1 + std::abs(row - column)) + (row == column ? tiles * side : 0);
}

tile make_tile(int row, int column) {
  tile made(std::size_t{side} * side);
  for (int i = 0; i < side; ++i) {
    for (int j = 0; j < side; ++j) made[i * side + j] = entry(row * side + i, column * side + j);
  }
  return made;
}

double dot(const tile& a, int i, const tile& b, int j, int length = side) {
  double sum = 0;
  for (int k = 0; k < length; ++k) sum += a[i * side + k] * b[j * side + k];
  return sum;
}

/// The lower triangle L with L Lᵀ = A.
tile potrf(tile a) {
  for (int i = 0; i < side; ++i) {
    for (int j = 0; j < side; ++j) {
      double& x = a[i * side + j];
      x = j > i ? 0 : j == i ? std::sqrt(x - dot(a, i, a, i, j)) : (x - dot(a, i, a, j, j)) / a[j * side + j];
    }
  }
  return a;
}

/// The X with X Lᵀ = B.
tile trsm(const tile& l, tile b) {
  for (int i = 0; i < side; ++i) {
    for (int j = 0; j < side; ++j) b[i * side + j] = (b[i * side + j] - dot(b, i, l, j, j)) / l[j * side + j];
  }
  return b;
}

/// C − A Bᵀ.
tile gemm(const tile& a, const tile& b, tile c, bool is_slow) {
  if (is_slow) std::this_thread::sleep_for(std::chrono::seconds{1});
  for (int i = 0; i < side; ++i) {
    for (int j = 0; j < side; ++j) c[i * side + j] -= dot(a, i, b, j);
  }
  return c;
}

/// C − A Aᵀ.
tile syrk(const tile& a, tile c) {
  return gemm(a, a, std::move(c), false);
}

/// Returns the last row of the factor's tiles. `call` either starts a task or binds it.
auto factor(const auto& call, bool has_slow_call) {
  std::map<std::pair<int, int>, decltype(call(troupe::task<make_tile>(), 0, 0))> a;
  const auto at = [&](int row, int column) -> auto& { return a.at({row, column}); };
  for (int i = 0; i < tiles; ++i) {
    for (int j = 0; j <= i; ++j) a.emplace(std::pair{i, j}, call(troupe::task<make_tile>(), i, j));
  }
  for (int k = 0; k < tiles; ++k) {
    at(k, k) = call(troupe::task<potrf>(), at(k, k));
    for (int i = k + 1; i < tiles; ++i) {
      at(i, k) = call(troupe::task<trsm>(), at(k, k), at(i, k));
      at(i, i) = call(troupe::task<syrk>(), at(i, k), at(i, i));
      for (int j = k + 1; j < i; ++j) {
        const bool is_slow = has_slow_call && k == 2 && i == 7 && j == 4;
        at(i, j) = call(troupe::task<gemm>(), at(i, k), at(j, k), at(i, j), is_slow);
      }
    }
  }
  std::vector<typename decltype(a)::mapped_type> last_row;
  last_row.reserve(tiles);
  for (int j = 0; j < tiles; ++j) last_row.push_back(at(tiles - 1, j));
  return last_row;
}

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);
  const auto has = [&](std::string_view word) { return std::count(argv + 1, argv + argc, word) > 0; };

  const auto start = [](const auto& task, const auto&... given) { return task.remote(given...); };
  const auto bind = [](const auto& task, const auto&... given) { return task.bind(given...); };
  const std::vector<tile> last_row =
      has("dag") ? troupe::get(troupe::outputs(factor(bind, has("slow"))).name("cholesky").execute())
                 : troupe::get(factor(start, has("slow")));

  // The factor's last row, times itself, must give the matrix's last entry.
  double corner = 0;
  for (const tile& each : last_row) corner += dot(each, side - 1, each, side - 1);
  const double error = std::abs(corner - entry(0, 0));
  std::cout << "the last entry is off by " << error << '\n';
  return error < 1e-9 ? 0 : 1;
}
