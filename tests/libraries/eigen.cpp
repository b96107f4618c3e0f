#include "troupe/eigen.hpp"

#include <Eigen/SparseCore>

#include "support/helpers.hpp"
#include "support/matchers.hpp"
#include "troupe/runtime.hpp"

namespace troupe::test::eigen {
namespace {

using by_rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class Parameter, class Result = Parameter>
Result same(Parameter given) {
  return given;
}

template <class Dense>
void check_round_trip(const Dense& sent) {
  const Dense back = task<same<Dense>>().remote(sent).get(wait_limit);
  REQUIRE(std::pair{back.rows(), back.cols()} == std::pair{sent.rows(), sent.cols()});
  CHECK((back.array() == sent.array()).all());
}

TEST_CASE("dense matrices of each kind travel") {
  check_round_trip<Eigen::MatrixXd>(Eigen::MatrixXd::Random(3, 500));
  check_round_trip<Eigen::MatrixXd>(Eigen::MatrixXd(0, 4));
  check_round_trip<by_rows>(by_rows::Random(3, 5));
  check_round_trip<Eigen::Matrix4f>(Eigen::Matrix4f::Random());
  check_round_trip<Eigen::RowVectorXi>(Eigen::RowVectorXi::Random(7));
  check_round_trip<Eigen::Vector3d>({1, 2, 3});
  check_round_trip<Eigen::ArrayXXf>(Eigen::ArrayXXf::Random(2, 3));
  check_round_trip<Eigen::MatrixXcd>(Eigen::MatrixXcd::Random(2, 3));
}

TEST_CASE("a matrix is a tensor with the same rows and columns, whatever its order", "[unit]") {
  const Eigen::MatrixXd sent = Eigen::MatrixXd::Random(70, 45);
  const detail::value encoded = detail::encode(sent);
  const auto cells = detail::decode<tensor<double>>(encoded);
  CHECK(cells.shape() == std::vector<std::int64_t>{70, 45});
  CHECK(Eigen::Map<const by_rows>{cells.data(), 70, 45} == sent);
  CHECK(detail::decode<by_rows>(encoded) == sent);
  CHECK(detail::decode<Eigen::MatrixXd>(detail::encode(cells)) == sent);
  CHECK_THROWS_MATCHES(detail::decode<Eigen::Matrix3d>(encoded), input_error, says("found float64[70, 45]"));
  CHECK_THROWS_AS(detail::decode<Eigen::MatrixXf>(encoded), input_error);
  const std::vector<std::complex<double>> column{{1, 2}, {3, 4}};
  CHECK(detail::decode<Eigen::MatrixXcd>(detail::encode(column))(1, 0) == column[1]);
}

template <class View>
std::pair<double, bool> corner_and_place(View matrix) {
  return {matrix(matrix.rows() - 1, 1), is_in_store(matrix.data())};
}

TEST_CASE("a matrix of 100 MiB reaches a task without a copy") {
  Eigen::MatrixXd large(4096, 3200);
  std::fill_n(large.data(), large.size(), 0);
  large(4095, 1) = 7;
  const ref<Eigen::MatrixXd> stored = put(large);
  const task_options here{.node = this_node()};
  using map = Eigen::Map<const Eigen::MatrixXd>;
  using reference = const Eigen::Ref<const Eigen::MatrixXd>&;
  CHECK(task<corner_and_place<map>>(here).remote(stored).get(wait_limit) == std::pair{7.0, true});
  CHECK(task<corner_and_place<reference>>(here).remote(stored).get(wait_limit) == std::pair{7.0, true});
}

TEST_CASE("a sparse matrix travels") {
  using sparse = Eigen::SparseMatrix<double>;
  sparse sent(1000, 700);
  for (int i = 0; i < 700; ++i) sent.insert(i + 3, i) = i - 0.5;
  const sparse back = task<same<sparse>>().remote(sent).get(wait_limit);
  CHECK(Eigen::MatrixXd{back} == Eigen::MatrixXd{sent});
  CHECK(back.nonZeros() == 700);
}

struct linear_system {
  Eigen::MatrixXd a;
  Eigen::Vector2d b;
};

TEST_CASE("expressions, blocks and structs of matrices can be given") {
  const Eigen::MatrixXd a = Eigen::MatrixXd::Random(40, 40);
  const auto echo = task<same<Eigen::Map<const Eigen::MatrixXd>>>();
  CHECK(echo.remote(2 * a).get(wait_limit) == 2 * a);
  const Eigen::Ref<const Eigen::MatrixXd> block = a.block(1, 2, 30, 20);
  CHECK(echo.remote(block).get(wait_limit) == block);
  CHECK(task<same<linear_system>>().remote(linear_system{a, {1, 2}}).get(wait_limit).a == a);
}

}  // namespace
}  // namespace troupe::test::eigen
