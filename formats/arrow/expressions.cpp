#include <arrow/array/util.h>

#include "bridge.hpp"

namespace troupe::detail::formats {
namespace {

using arrow::Datum;
using operands = std::vector<Datum>;

bool all_are(const operands& all, bool (*is_kind)(arrow::Type::type)) {
  return std::ranges::all_of(all, [&](const Datum& each) { return is_kind(each.type()->id()); });
}

Datum as_real(const Datum& number) {
  return checked(compute::Cast(number, compute::CastOptions::Unsafe(arrow::float64()), one_thread()));
}

/// Arrow divides integers as C does. These round down, as Python does.
Datum floor_quotient(const operands& both) {
  if (!all_are(both, arrow::is_integer)) return call("floor", {call("divide", both)});
  const Datum quotient = call("divide_checked", both);
  const Datum rest = call("subtract", {both[0], call("multiply", {quotient, both[1]})});
  const Datum signs = call("multiply", {call("sign", {rest}), call("sign", {both[1]})});
  return call("subtract", {quotient, cast_to(call("less", {signs, Datum{0}}), quotient.type())});
}

/// So `day > "2024-01-31"` compares dates.
void read_texts_as_times(operands& all) {
  const auto time =
      std::ranges::find_if(all, [](const Datum& each) { return arrow::is_temporal(each.type()->id()); });
  for (Datum& each : all) {
    if (time != all.end() && each.is_scalar() && arrow::is_string(each.type()->id()))
      each = cast_to(each, time->type());
  }
}

Datum with_constant(const term& step, const operands& all) {
  if (step.name == "cast") return cast_to(all.front(), field_for(step.constant)->type());
  array_ptr constant = to_arrow(step.constant);
  if (step.name == "is_in") {
    const type_ptr& type = all.front().type();
    if (arrow::is_temporal(type->id()) || constant->length() == 0)
      constant = cast_to(constant, type).make_array();
    const compute::SetLookupOptions among{constant};
    return call(step.name, all, &among);
  }
  const compute::MatchSubstringOptions pattern{checked(constant->GetScalar(0))->ToString()};
  return call(step.name, all, &pattern);
}

Datum applied(const term& step, operands all) {
  const std::string& name = step.name;
  if (name == "cast" || name == "is_in" || step.constant.length > 0) return with_constant(step, all);
  read_texts_as_times(all);
  if (name == "add" && all_are(all, arrow::is_string)) {
    const type_ptr type = all.front().is_scalar() ? all.back().type() : all.front().type();
    return call("binary_join_element_wise",
                {cast_to(all[0], type), cast_to(all[1], type), cast_to(Datum{""}, type)});
  }
  // The unchecked forms wrap around.
  if (name == "add" || name == "subtract" || name == "multiply" || name == "negate" || name == "abs" ||
      name == "power")
    return call(name + "_checked", all);
  if (name == "divide")
    return call("divide_checked",
                all_are(all, arrow::is_integer) ? operands{as_real(all[0]), as_real(all[1])} : all);
  if (name == "floor_divide") return floor_quotient(all);
  if (name == "modulo") return call("subtract", {all[0], call("multiply", {floor_quotient(all), all[1]})});
  return call(name, all);
}

}  // namespace

array evaluated(std::span<const term> expression, const table& columns, std::int64_t rows) {
  operands stack;
  for (const term& step : expression) {
    if (step.what == term::kind::literal) {
      stack.emplace_back(checked(to_arrow(step.constant)->GetScalar(0)));
    } else if (step.what == term::kind::column) {
      const array& column = *std::ranges::find(columns, step.name, &array::name);
      if (expression.size() == 1) return column;
      stack.emplace_back(decoded_values(to_arrow(column)));
    } else {
      operands all{stack.end() - step.arguments, stack.end()};
      stack.resize(stack.size() - step.arguments);
      stack.push_back(applied(step, std::move(all)));
    }
  }
  const Datum& result = stack.back();
  return from_arrow(result.is_scalar() ? checked(arrow::MakeArrayFromScalar(*result.scalar(), rows))
                                       : result.make_array());
}

}  // namespace troupe::detail::formats
