#pragma once

// Lets Eigen's matrices and arrays travel, the dense ones as tensors. A parameter that is a `Map` or a `Ref`
// of a const one reads the coefficients in place.

#include <Eigen/Core>
#include <string>
#include <vector>

#include "troupe/detail/encoding.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {

template <class T>
concept eigen_dense =
    std::same_as<T, typename T::PlainObject> && std::derived_from<T, Eigen::PlainObjectBase<T>>;

/// The coefficients of a `Dense` in its own storage order, which are copied only if they were in the other.
template <eigen_dense Dense>
class eigen_storage {
public:
  using scalar = typename Dense::Scalar;
  using part = typename Eigen::NumTraits<scalar>::Real;
  static constexpr bool is_complex = Eigen::NumTraits<scalar>::IsComplex;
  static constexpr bool is_vector = Dense::IsVectorAtCompileTime;
  static constexpr bool is_column_major = !is_vector && !Dense::IsRowMajor;

  static void write(writer out, const scalar* data, Eigen::Index rows, Eigen::Index columns) {
    std::vector<std::int64_t> shape{rows, columns};
    if constexpr (is_vector) shape = {rows * columns};
    if constexpr (is_complex) shape.push_back(2);
    out.tensor(dtype_of<part>, shape,
               std::as_bytes(std::span{data, static_cast<std::size_t>(rows * columns)}), is_column_major);
  }

  explicit eigen_storage(const reader& in) : cells_{cells_in(in)} {
    const std::vector<std::int64_t>& shape = cells_.shape();
    const std::ptrdiff_t rank = std::ssize(shape) - (is_complex ? 1 : 0);
    if (rank < 1 || rank > 2 || (is_complex && shape.back() != 2)) refuse();
    // A tensor of one dimension is a column, unless only a row would do.
    rows_ = shape[0];
    columns_ = rank == 2 ? shape[1] : 1;
    if (rank == 1 && Dense::RowsAtCompileTime == 1) std::swap(rows_, columns_);
    if (!fits(rows_, Dense::RowsAtCompileTime, Dense::MaxRowsAtCompileTime) ||
        !fits(columns_, Dense::ColsAtCompileTime, Dense::MaxColsAtCompileTime))
      refuse();
  }

  template <class Map = Eigen::Map<const Dense>>
  Map map() const {
    return Map{reinterpret_cast<const scalar*>(cells_.data()), rows_, columns_};
  }

private:
  /// The two dimensions of a complex vector are not rows and columns, so they must not be transposed.
  static tensor<part> cells_in(const reader& in) {
    const bool has_columns = !is_complex || in.tensor(in.is_column_major()).shape().size() > 2;
    return in.tensor(is_column_major && has_columns).as<part>();
  }
  static bool fits(Eigen::Index size, int fixed, int most) {
    return (fixed == Eigen::Dynamic || size == fixed) && (most == Eigen::Dynamic || size <= most);
  }
  [[noreturn]] void refuse() const {
    throw input_error{"expected an " + std::string{type_name<Dense>} + ", found " + to_string(cells_)};
  }

  tensor<part> cells_;
  Eigen::Index rows_ = 0;
  Eigen::Index columns_ = 0;
};

template <eigen_dense Dense>
struct encoding<Dense> {
  using like = tensor<typename eigen_storage<Dense>::part>;
  static void write(writer out, const Dense& dense) {
    eigen_storage<Dense>::write(out, dense.data(), dense.rows(), dense.cols());
  }
  static Dense read(const reader& in) { return eigen_storage<Dense>{in}.map(); }
};

template <class T>
concept eigen_sparse =
    std::same_as<T, typename T::PlainObject> && requires(T matrix) { matrix.makeCompressed(); };

/// A sparse matrix travels as its coordinates, which a reader can check one by one.
template <eigen_sparse Sparse>
struct encoding<Sparse> {
  using index = typename Sparse::StorageIndex;
  using scalar = typename Sparse::Scalar;
  struct like {
    index rows = 0;
    index columns = 0;
    std::vector<index> row_of{};
    std::vector<index> column_of{};
    std::vector<scalar> values{};
  };

  static void write(writer out, const Sparse& sparse) {
    like listed{static_cast<index>(sparse.rows()), static_cast<index>(sparse.cols())};
    for (Eigen::Index outer = 0; outer < sparse.outerSize(); ++outer) {
      for (typename Sparse::InnerIterator cell{sparse, outer}; cell; ++cell) {
        listed.row_of.push_back(static_cast<index>(cell.row()));
        listed.column_of.push_back(static_cast<index>(cell.col()));
        listed.values.push_back(cell.value());
      }
    }
    write_value(out.copying(), listed);
  }

  static Sparse read(const reader& in) {
    const auto listed = read_value<like>(in);
    require_item_count(listed.row_of.size(), listed.values.size());
    require_item_count(listed.column_of.size(), listed.values.size());
    if (listed.rows < 0 || listed.columns < 0) throw input_error{"a sparse matrix has a negative size"};
    std::vector<triplet> cells;
    for (std::size_t at = 0; at < listed.values.size(); ++at) {
      const triplet& cell =
          cells.emplace_back(triplet{listed.row_of[at], listed.column_of[at], listed.values[at]});
      if (cell.row() < 0 || cell.row() >= listed.rows || cell.col() < 0 || cell.col() >= listed.columns)
        throw input_error{"a coefficient lies outside its sparse matrix"};
    }
    Sparse sparse(listed.rows, listed.columns);
    sparse.setFromTriplets(cells.begin(), cells.end());
    return sparse;
  }

private:
  /// Stands in for `Eigen::Triplet`, whose header a program with only dense matrices need not compile.
  struct triplet {
    index row() const { return at_row; }
    index col() const { return at_column; }
    scalar value() const { return coefficient; }

    index at_row;
    index at_column;
    scalar coefficient;
  };
};

template <class View, class Viewed, class Map>
struct eigen_view_traits {
  using owned = std::remove_const_t<Viewed>;

  static void write(writer out, const View& view) {
    if (view.innerStride() == 1 && (view.outerSize() <= 1 || view.outerStride() == view.innerSize()))
      return eigen_storage<owned>::write(out, view.data(), view.rows(), view.cols());
    encoding<owned>::write(out.copying(), owned(view));
  }

  struct storage : eigen_storage<owned> {
    static_assert(
        std::is_const_v<Viewed>,
        "a remote call works on copies, so a Map or a Ref must be of a const matrix: return the result");
    using eigen_storage<owned>::eigen_storage;
    View view() const { return this->template map<Map>(); }
  };
};

template <class Viewed, int Alignment>
struct view_traits<Eigen::Map<Viewed, Alignment>>
    : eigen_view_traits<Eigen::Map<Viewed, Alignment>, Viewed, Eigen::Map<Viewed, Alignment>> {};

template <class Viewed, int Options, class Stride>
struct view_traits<Eigen::Ref<Viewed, Options, Stride>>
    : eigen_view_traits<Eigen::Ref<Viewed, Options, Stride>, Viewed, Eigen::Map<Viewed, Options>> {};

}  // namespace troupe::detail
