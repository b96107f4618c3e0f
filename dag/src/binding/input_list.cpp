#include "binding/input_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <utility>

namespace troupe::detail::dag {
namespace {

std::string readable(const type_tag& type) {
  std::string name = plain_name(type.name);
  boost::replace_all(name, "__cxx11::", "");
  boost::replace_all(name, "basic_string<char>", "string");
  boost::replace_all(name, " >", ">");
  return name;
}

bool may_stand_for(const type_tag& given, const type_tag& declared) {
  if (&given == &declared) return true;
  if (declared.wrapped)
    return given.family == type_family::nothing || may_stand_for(given, *declared.wrapped);
  if (given.family == type_family::integer && declared.family == type_family::real) return true;
  return given.family == declared.family && given.family != type_family::other;
}

}  // namespace

input_list::input_list(std::vector<declared_input> declared, const std::vector<std::string_view>& names)
    : declared_{std::move(declared)}, names_{names.begin(), names.end()}, required_{declared_.size()} {
  for (const std::string& name : names_) {
    if (std::ranges::count(names_, name) > 1)
      throw input_error{fmt::format("two inputs are named '{}'", name)};
  }
  while (required_ > 0 && declared_[required_ - 1].type->wrapped) --required_;
}

std::vector<shape_index> input_list::add_shapes(shape_table& table) const {
  std::vector<shape_index> shapes(size());
  std::ranges::transform(declared_, shapes.begin(),
                         [&](const declared_input& each) { return each.add_shape(table); });
  return shapes;
}

std::string input_list::type_at(std::size_t position) const {
  return is_open_ ? "" : readable(*declared_[position].type);
}

std::vector<argument> input_list::accept(std::span<const given_input> given) const {
  if (!is_open_ && (given.size() < required_ || given.size() > size())) refuse_count(given.size());
  std::vector<argument> arguments(is_open_ ? given.size() : size());
  for (std::size_t position = 0; position < given.size(); ++position) {
    arguments[position] = accept_one(position, given[position]);
  }
  return arguments;
}

argument input_list::accept_one(std::size_t position, const given_input& given) const {
  if (is_open_)
    return given.awaited_type ? argument{.awaited = given.encoded.refs.front()} : argument{given.encoded};
  const auto& [type, check, add_shape] = declared_[position];
  if (given.type == type) return {.constant = given.encoded};
  if (given.awaited_type && may_stand_for(*given.awaited_type, *type)) {
    return {.awaited = given.encoded.refs.front()};
  }
  if (!may_stand_for(*given.type, *type)) refuse(position, "execute was given " + readable(*given.type));
  try {
    check(given.encoded);
  } catch (const input_error& misfit) {
    refuse(position, fmt::format("the value does not fit: {}", misfit.what()));
  }
  return {.constant = given.encoded};
}

void input_list::refuse_count(std::size_t given) const {
  std::vector<std::string> parameters;
  for (std::size_t position = 0; position < size(); ++position) {
    parameters.push_back(type_at(position) + (names_.empty() ? "" : " " + names_[position]));
  }
  throw input_error{fmt::format("this DAG has {} input{} ({}), but execute was given {}", size(),
                                size() == 1 ? "" : "s", fmt::join(parameters, ", "), given)};
}

void input_list::refuse(std::size_t position, std::string_view reason) const {
  throw input_error{fmt::format("input {}{} is declared as {}, but {}", position + 1,
                                names_.empty() ? "" : " (" + names_[position] + ")", type_at(position),
                                reason)};
}

}  // namespace troupe::detail::dag
