#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace troupe::detail {

struct form_part {
  std::string name{};
  std::string media_type{};
  bool is_file = false;
  std::string_view content{};  ///< Points into the body.
};

/// The parts of a `multipart/form-data` body (RFC 7578). Throws `input_mismatch` if it is malformed.
std::vector<form_part> parts_of_form(std::string_view content_type, std::string_view body);

}  // namespace troupe::detail
