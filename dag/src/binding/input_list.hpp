#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "troupe/detail/dag/inputs.hpp"

namespace troupe::detail::dag {

class input_list {
public:
  /// An open list, which takes any number of values of any type.
  input_list() : is_open_{true} {}
  /// Throws `input_error` for a name given twice.
  input_list(std::vector<declared_input> declared, const std::vector<std::string_view>& names);

  bool is_open() const { return is_open_; }
  std::size_t size() const { return declared_.size(); }
  /// Empty if the user named no inputs.
  const std::vector<std::string>& names() const { return names_; }
  std::vector<shape_index> add_shapes(shape_table& table) const;
  /// The input's type, as a programmer would write it.
  std::string type_at(std::size_t position) const;

  /// An argument for each input. Throws `input_error`, naming the input, unless `given` fits.
  std::vector<argument> accept(std::span<const given_input> given) const;

private:
  argument accept_one(std::size_t position, const given_input& given) const;
  [[noreturn]] void refuse_count(std::size_t given) const;
  [[noreturn]] void refuse(std::size_t position, std::string_view reason) const;

  std::vector<declared_input> declared_;
  std::vector<std::string> names_;
  std::size_t required_ = 0;  ///< All inputs after this many are optional.
  bool is_open_ = false;
};

}  // namespace troupe::detail::dag
