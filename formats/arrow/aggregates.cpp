// A block is reduced to a row for each group, and those of all blocks are merged.

#include <arrow/compute/kernel.h>
#include <arrow/scalar.h>

#include "bridge.hpp"

namespace troupe::detail::formats {
namespace {

using arrow::Datum;

Datum by_group(const std::string& name, const Datum& values, const row_groups& groups) {
  const auto function = checked(compute::GetFunctionRegistry()->GetFunction("hash_" + name));
  const compute::ExecBatch rows{{values, to_arrow(groups.ids)}, groups.ids.length};
  const std::vector<arrow::TypeHolder> types = rows.GetTypes();
  const auto* kernel =
      static_cast<const compute::HashAggregateKernel*>(checked(function->DispatchExact(types)));
  compute::KernelContext context{one_thread()};
  const auto state = checked(kernel->init(&context, {kernel, types, function->default_options()}));
  context.SetState(state.get());
  checked(kernel->resize(&context, groups.count));
  checked(kernel->consume(&context, compute::ExecSpan{rows}));
  Datum result;
  checked(kernel->finalize(&context, &result));
  return result;
}

Datum real(const Datum& numbers) {
  return checked(compute::Cast(numbers, compute::CastOptions::Unsafe(arrow::float64()), one_thread()));
}

bool sum_may_overflow(const array_ptr& values) {
  if (const auto* decimal = dynamic_cast<const arrow::DecimalType*>(values->type().get()))
    return decimal->precision() > 28;
  if (!arrow::is_integer(values->type_id()) || values->type()->byte_width() < 4) return false;
  const Datum extremes = call("min_max", {values});
  return std::ranges::any_of(extremes.scalar_as<arrow::StructScalar>().value, [&](const auto& extreme) {
    return std::abs(real(extreme).template scalar_as<arrow::DoubleScalar>().value) *
               static_cast<double>(values->length()) >=
           0x1p62;
  });
}

/// Arrow's sums overflow silently, so a sum that might overflow uses a wider type.
Datum exact_sum(const array_ptr& values, const row_groups& groups) {
  const arrow::Type::type id = values->type_id();
  if (id == arrow::Type::DURATION)
    return checked(
        exact_sum(checked(values->View(arrow::int64())), groups).make_array()->View(values->type()));
  if (id == arrow::Type::DECIMAL256 || !sum_may_overflow(values)) return by_group("sum", values, groups);
  const auto* decimal = dynamic_cast<const arrow::DecimalType*>(values->type().get());
  const type_ptr type = decimal                        ? arrow::decimal128(38, decimal->scale())
                        : arrow::is_signed_integer(id) ? arrow::int64()
                                                       : arrow::uint64();
  const Datum wide =
      by_group("sum", cast_to(values, arrow::decimal256(76, decimal ? decimal->scale() : 0)), groups);
  const auto narrow = compute::Cast(wide, compute::CastOptions::Safe(type), one_thread());
  if (!narrow.ok()) throw input_error{fmt::format("the sum does not fit in {}", type->ToString())};
  return *narrow;
}

array_ptr summable(const array& column) {
  array_ptr values = comparable(column);
  const arrow::Type::type id = values->type_id();
  if (arrow::is_numeric(id) || arrow::is_decimal(id) || id == arrow::Type::BOOL || id == arrow::Type::NA ||
      id == arrow::Type::DURATION)
    return values;
  throw input_error{
      fmt::format("column '{}' holds {}, not numbers", column.name, values->type()->ToString())};
}

array extreme(reduction what, const array& column, const row_groups& groups) {
  array_ptr values = comparable(column);
  const type_ptr type = values->type();
  if (type->id() == arrow::Type::DURATION) values = checked(values->View(arrow::int64()));
  const auto both = by_group("min_max", values, groups).array_as<arrow::StructArray>();
  const array found = from_arrow(checked(both->field(what == reduction::min ? 0 : 1)->View(type)));
  return column.dictionary.empty() ? the_column_kernels().cast(found, type_of(column)) : found;
}

/// The count, the sum and, for `stddev`, the sum of squared distances from the mean.
array moments(reduction what, const array& column, const row_groups& groups) {
  const array_ptr values = summable(column);
  if (values->type_id() == arrow::Type::DURATION)
    throw input_error{"a duration has only a sum, a min and a max"};
  const Datum reals = real(values);
  const Datum count = real(by_group("count", reals, groups));
  const Datum sum =
      arrow::is_decimal(values->type_id()) ? real(exact_sum(values, groups)) : by_group("sum", reals, groups);
  table fields{from_arrow(count.make_array(), "count"), from_arrow(sum.make_array(), "sum")};
  if (what == reduction::stddev)
    fields.push_back(
        from_arrow(call("multiply", {by_group("variance", reals, groups), count}).make_array(), "squares"));
  return record_of(std::move(fields), groups.count);
}

Datum from_moments(reduction what, const array& parts, const row_groups& groups) {
  const Datum counts = to_arrow(field_of(parts, 0));
  const Datum sums = to_arrow(field_of(parts, 1));
  const Datum count = by_group("sum", counts, groups);
  Datum mean = call("divide", {by_group("sum", sums, groups), count});
  if (what == reduction::mean) return mean;
  // Chan's formula, which unlike a sum of squares loses nothing to cancellation.
  const Datum gaps =
      call("subtract", {call("divide", {sums, counts}), call("take", {mean, to_arrow(groups.ids)})});
  const Datum squares =
      call("add", {to_arrow(field_of(parts, 2)), call("multiply", {counts, call("multiply", {gaps, gaps})})});
  const Datum freedom =
      call("if_else", {call("greater", {count, Datum{1.0}}), call("subtract", {count, Datum{1.0}}),
                       arrow::MakeNullScalar(arrow::float64())});
  return call("sqrt", {call("divide", {by_group("sum", squares, groups), freedom})});
}

}  // namespace

array reduced(reduction what, const array& values, const row_groups& groups) {
  switch (what) {
    case reduction::count:
      return from_arrow(
          by_group("count", call("true_unless_null", {decoded_values(to_arrow(values))}), groups)
              .make_array());
    case reduction::sum:
      if (values.format == "n") return sliced(typed("n"), 0, groups.count);
      return from_arrow(exact_sum(summable(values), groups).make_array());
    case reduction::min:
    case reduction::max: return extreme(what, values, groups);
    default: return moments(what, values, groups);
  }
}

array merged(reduction what, const array& parts, const row_groups& groups) {
  if (what == reduction::mean || what == reduction::stddev)
    return from_arrow(from_moments(what, parts, groups).make_array());
  return reduced(what == reduction::count ? reduction::sum : what, parts, groups);
}

}  // namespace troupe::detail::formats
