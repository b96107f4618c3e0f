#pragma once

#include "convert/record.hpp"
#include "troupe/detail/function_ref.hpp"
#include "troupe/detail/line_reader.hpp"

namespace troupe::graph::internal {

/// Passes on each node and edge of a file of DeepGNN's EdgeList text. Throws `input_error` at a bad line.
void read_edgelist(detail::line_reader& lines, detail::function_ref<void(record)> emit);

}  // namespace troupe::graph::internal
