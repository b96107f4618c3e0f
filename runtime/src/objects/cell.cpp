#include "objects/cell.hpp"

namespace troupe::detail {
namespace {

/// Refs inside values form chains of any length. The outermost call releases them in a loop, where recursion
/// would overflow the stack.
void release_iteratively(std::vector<object>& refs) {
  static thread_local std::vector<object>* releasing = nullptr;
  if (releasing) {
    for (object& each : refs) releasing->push_back(std::move(each));
    return;
  }
  releasing = &refs;
  while (!refs.empty()) {
    const object last = std::move(refs.back());
    refs.pop_back();
  }
  releasing = nullptr;
}

}  // namespace

cell::~cell() {
  if (drops) drops->push({id, std::move(holds)});
  if (!result.content.refs.empty()) release_iteratively(result.content.refs);
}

}  // namespace troupe::detail
