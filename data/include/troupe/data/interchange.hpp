#pragma once

// Hands batches to other libraries without copying them.

#include <cstdint>

#include "troupe/data/batch.hpp"

/// Defined in <dlpack/dlpack.h>.
struct DLManagedTensor;

// The Arrow C data interface is an ABI that has no header to install. The guard is the one that it
// prescribes.
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

#endif

namespace troupe::data {

/// Fills in a struct array with a child for each column, which keeps the memory alive until it is released.
/// Only `bool` columns are copied, since Arrow packs their bits. Throws `input_error` for whole values.
void export_to_arrow(const batch& rows, ArrowSchema* schema, ArrowArray* array);

/// Keeps the elements alive until its `deleter` is called. They may lie in the object store: do not write.
[[nodiscard]] DLManagedTensor* export_to_dlpack(const any_tensor& numbers);

}  // namespace troupe::data
