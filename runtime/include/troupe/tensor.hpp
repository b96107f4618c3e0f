#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "troupe/codec.hpp"
#include "troupe/detail/access.hpp"
#include "troupe/detail/buffer.hpp"
#include "troupe/dtype.hpp"
#include "troupe/number.hpp"

namespace troupe {

/// A shape given as an argument: `{rows, 3}` with any integers, or a vector.
struct extents {
  extents(std::initializer_list<number<std::int64_t>> list) : sizes(list.begin(), list.end()) {}
  extents(std::vector<std::int64_t> list) : sizes{std::move(list)} {}

  std::vector<std::int64_t> sizes;
};

template <element T>
class tensor;

/// A row-major array whose element type is known at run time. Copies share their elements until one writes.
class any_tensor {
public:
  /// Shape `[0]`.
  explicit any_tensor(dtype type = dtype::float32) : type_{type}, shape_{0} {}
  /// Throws `input_error` unless `bytes` has exactly the size that the shape needs.
  any_tensor(dtype type, extents shape, detail::buffer bytes);

  static any_tensor zeros(dtype type, extents shape);
  /// For a caller that will write every element.
  static any_tensor uninitialized(dtype type, extents shape);

  dtype type() const { return type_; }
  const std::vector<std::int64_t>& shape() const { return shape_; }
  /// The number of elements.
  std::size_t size() const { return bytes_.size() / size_of(type_); }
  std::span<const std::byte> bytes() const { return bytes_.span(); }
  /// Copies the elements first if they are shared or lie in the object store.
  std::span<std::byte> mutable_bytes() { return bytes_.writable(); }

  /// Rows `[first, last)` of the first dimension, sharing their elements.
  any_tensor slice(std::int64_t first, std::int64_t last) const;
  /// The same elements, shared. Throws `input_error` unless they fill `shape` exactly.
  any_tensor reshape(extents shape) const { return {type_, std::move(shape), bytes_}; }

  /// Throws `input_error` if the elements are of another type.
  template <element T>
  tensor<T> as() const {
    require(dtype_of<T>);
    return tensor<T>{*this};
  }

  /// Equal in type, shape and bits.
  friend bool operator==(const any_tensor&, const any_tensor&) = default;

protected:
  static any_tensor copy_of(dtype type, extents shape, std::span<const std::byte> bytes);

private:
  friend detail::access;

  const detail::buffer& inside() const { return bytes_; }
  void require(dtype wanted) const;

  dtype type_;
  std::vector<std::int64_t> shape_;
  detail::buffer bytes_;
};

/// Type and shape, such as `float32[2708, 50]`.
std::string to_string(const any_tensor& t);

/// A row-major array of `T`. One that came from `get` is read in place, and outlives its ref and cluster.
template <element T>
class tensor : public any_tensor {
public:
  using value_type = T;

  tensor() : any_tensor{dtype_of<T>} {}

  static tensor zeros(const extents& shape) { return tensor{any_tensor::zeros(dtype_of<T>, shape)}; }
  static tensor uninitialized(const extents& shape) {
    return tensor{any_tensor::uninitialized(dtype_of<T>, shape)};
  }
  /// Copies `values`, which must fill `shape` exactly.
  static tensor from(std::span<const T> values, const extents& shape) {
    return tensor{copy_of(dtype_of<T>, shape, std::as_bytes(values))};
  }
  static tensor from(std::span<const T> values) { return from(values, {values.size()}); }
  static tensor from(std::initializer_list<T> values) {
    return from({values.begin(), values.size()}, {values.size()});
  }

  std::span<const T> values() const { return {data(), size()}; }
  /// Copies the elements first if they are shared or lie in the object store.
  std::span<T> mutable_values() { return {reinterpret_cast<T*>(mutable_bytes().data()), size()}; }

  std::size_t size() const { return bytes().size() / sizeof(T); }
  const T* data() const { return reinterpret_cast<const T*>(bytes().data()); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }
  /// The element at a flat index.
  const T& operator[](std::size_t index) const { return data()[index]; }

  tensor slice(std::int64_t first, std::int64_t last) const { return tensor{any_tensor::slice(first, last)}; }
  tensor reshape(const extents& shape) const { return tensor{any_tensor::reshape(shape)}; }

private:
  friend any_tensor;
  explicit tensor(any_tensor checked) : any_tensor{std::move(checked)} {}
};

template <element T>
struct codec<tensor<T>> {
  static const any_tensor& encode(const tensor<T>& t) { return t; }
  static tensor<T> decode(const any_tensor& t) { return t.as<T>(); }
};

}  // namespace troupe
