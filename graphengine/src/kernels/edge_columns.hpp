#pragma once

#include <cstring>
#include <vector>

#include "kernels/candidates.hpp"

namespace troupe::graph::internal {

/// The columns of an answer that describe edges. Threads may fill different places at once.
class edge_columns {
public:
  edge_columns(std::uint64_t room, const edge_query& what)
      : what_{what}, row_bytes_{row_bytes_of(what.features)} {
    check_result_size(room, sizeof(std::int64_t) + row_bytes_);
    what.is_narrow ? add(narrow_targets, {room}) : add(targets_, {room});
    if (what.details != edge_details::none) {
      add(weights_, {room});
      add(types_, {room});
    }
    if (what.details == edge_details::with_times) add(created_, {room});
    if (what.features.features.empty()) return;
    const dtype type = what.features.type;
    features_ = columns_.emplace_back(any_tensor::uninitialized(type, {room, row_bytes_ / size_of(type)}))
                    .mutable_bytes()
                    .data();
  }

  void set(std::size_t place, const typed_edge& edge, std::optional<std::int64_t> time) const {
    const auto& [home, number, type] = edge;
    if (narrow_targets) narrow_targets[place] = home->narrow_targets[number];
    if (targets_) targets_[place] = home->target_of(number);
    if (weights_) weights_[place] = home->edge_weights[number];
    if (types_) types_[place] = type;
    if (created_) created_[place] = home->time_of(number).created;
    if (features_) gather_edge_row(*home, number, what_.features, time, features_ + place * row_bytes_);
  }

  /// Moves some edges to an earlier place.
  void move(std::size_t to, std::size_t from, std::size_t count) {
    if (to == from || count == 0) return;
    for (any_tensor& column : columns_) {
      const std::span<std::byte> bytes = column.mutable_bytes();
      const std::size_t size = bytes.size() / column.shape().front();
      std::memmove(bytes.data() + to * size, bytes.data() + from * size, count * size);
    }
  }

  std::vector<any_tensor> finish(std::size_t count) && {
    for (any_tensor& column : columns_) column = column.slice(0, static_cast<std::int64_t>(count));
    return std::move(columns_);
  }

  std::uint32_t* narrow_targets = nullptr;

private:
  template <class T>
  void add(T*& values, const extents& shape) {
    values =
        reinterpret_cast<T*>(columns_.emplace_back(tensor<T>::uninitialized(shape)).mutable_bytes().data());
  }

  const edge_query& what_;
  std::size_t row_bytes_;
  std::vector<any_tensor> columns_;
  std::int64_t* targets_ = nullptr;
  float* weights_ = nullptr;
  std::int32_t* types_ = nullptr;
  std::int64_t* created_ = nullptr;
  std::byte* features_ = nullptr;
};

}  // namespace troupe::graph::internal
