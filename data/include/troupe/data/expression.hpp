#pragma once

#include "troupe/data/rows.hpp"
#include "troupe/detail/formats/arrow_module.hpp"

namespace troupe::data {

/// A value for each row, computed by Arrow. A null among the operands gives a null, and an integer that would
/// overflow is an error.
class expression {
public:
  /// A constant, of any type that a column can have.
  template <class T>
    requires(detail::datasets::traits_of<T>().has_column_type && !detail::datasets::row_struct<T>)
  expression(T constant) : expression{constant_of(column_of(std::vector<T>{std::move(constant)}))} {}

  /// `value` has one row.
  static expression constant_of(const any_column& value);

  [[nodiscard]] expression is_null() const;
  [[nodiscard]] expression is_not_null() const;
  [[nodiscard]] expression is_in(const any_column& values) const;
  template <class T>
  [[nodiscard]] expression is_in(std::initializer_list<T> values) const {
    return is_in(column_of(std::vector(values)));
  }
  /// To a type such as `int32` or `timestamp[ms]`. A value that would overflow or be cut is an error.
  [[nodiscard]] expression cast(std::string_view type) const;
  /// By one of Arrow's functions that take a pattern, such as `starts_with`, `match_like` or
  /// `match_substring_regex`.
  [[nodiscard]] expression matches(std::string function, const std::string& pattern) const;

  const std::string& text() const { return text_; }

  friend expression col(const std::string& name);
  friend expression call(std::string function, const std::vector<expression>& arguments);

  friend expression operator+(const expression& a, const expression& b) { return a.with("add", b); }
  friend expression operator-(const expression& a, const expression& b) { return a.with("subtract", b); }
  friend expression operator*(const expression& a, const expression& b) { return a.with("multiply", b); }
  /// Dividing integers gives a floating-point number.
  friend expression operator/(const expression& a, const expression& b) { return a.with("divide", b); }
  /// The result has the sign of `b`.
  friend expression operator%(const expression& a, const expression& b) { return a.with("modulo", b); }
  friend expression operator==(const expression& a, const expression& b) { return a.with("equal", b); }
  friend expression operator!=(const expression& a, const expression& b) { return a.with("not_equal", b); }
  friend expression operator<(const expression& a, const expression& b) { return a.with("less", b); }
  friend expression operator<=(const expression& a, const expression& b) { return a.with("less_equal", b); }
  friend expression operator>(const expression& a, const expression& b) { return a.with("greater", b); }
  friend expression operator>=(const expression& a, const expression& b) {
    return a.with("greater_equal", b);
  }
  friend expression operator&&(const expression& a, const expression& b) { return a.with("and_kleene", b); }
  friend expression operator||(const expression& a, const expression& b) { return a.with("or_kleene", b); }
  expression operator!() const;
  expression operator-() const;

private:
  friend detail::access;
  const std::vector<detail::formats::term>& inside() const { return terms_; }

  expression(std::vector<detail::formats::term> terms, std::string text);
  expression with(std::string function, const expression& other) const;
  expression with_constant(std::string function, detail::formats::array constant,
                           std::string_view shown) const;

  std::vector<detail::formats::term> terms_;
  std::string text_;
};

expression col(const std::string& name);
/// Any of Arrow's scalar functions that needs no options, such as `utf8_lower`, `year` or `if_else`.
expression call(std::string function, const std::vector<expression>& arguments);

}  // namespace troupe::data
