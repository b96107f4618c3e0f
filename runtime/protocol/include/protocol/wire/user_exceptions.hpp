#pragma once

#include "protocol/wire/failure.hpp"

namespace troupe::detail {

/// Adds the fields of `thrown` to its failure, if the user has registered its type or one of its bases.
void add_registered_fields(const std::exception& thrown, failure& described);

}  // namespace troupe::detail
