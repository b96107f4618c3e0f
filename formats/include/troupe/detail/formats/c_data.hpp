#pragma once

#include <cstdint>

#include "troupe/detail/formats/array.hpp"

// The Arrow C data interface is an ABI with no header to install. Its spec prescribes this guard.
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

namespace troupe::detail::formats {

// Nothing is copied, and the memory lives until both sides have let go of it.
void export_type(const array& column, ArrowSchema* out);
void export_values(const array& column, ArrowArray* out);
/// Takes ownership of both. Without `values`, the result has no rows.
array imported(ArrowSchema* type, ArrowArray* values);

}  // namespace troupe::detail::formats
