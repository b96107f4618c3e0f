#include "values/flat_message.hpp"

#include <kj/io.h>

namespace troupe::detail {

void flat_builder::write_to(std::byte* out) {
  kj::ArrayOutputStream stream{kj::arrayPtr(reinterpret_cast<kj::byte*>(out), size())};
  capnp::writeMessage(stream, message_);
}

}  // namespace troupe::detail
