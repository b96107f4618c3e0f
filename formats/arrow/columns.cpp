#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/extension_type.h>

#include "bridge.hpp"

namespace troupe::detail::formats {
namespace {

array_ptr storage_of(const array_ptr& values) {
  return values->type_id() == arrow::Type::EXTENSION
             ? static_cast<const arrow::ExtensionArray&>(*values).storage()
             : values;
}

arrow::Field::MergeOptions lossless_promotions() {
  auto options = arrow::Field::MergeOptions::Permissive();
  options.promote_decimal_to_float = false;
  options.promote_dictionary_ordered = false;
  return options;
}

/// Arrow would merge these, but their values would then mean something else.
bool would_change_meaning(const arrow::DataType& a, const arrow::DataType& b) {
  if (arrow::is_base_binary_like(a.id()) && arrow::is_base_binary_like(b.id()))
    return arrow::is_string(a.id()) != arrow::is_string(b.id());
  for (int i = 0; i < a.num_fields(); ++i) {
    const auto* record = dynamic_cast<const arrow::StructType*>(&b);
    const auto other = record               ? record->GetFieldByName(a.field(i)->name())
                       : i < b.num_fields() ? b.field(i)
                                            : nullptr;
    if (other && would_change_meaning(*a.field(i)->type(), *other->type())) return true;
  }
  return false;
}

array_ptr encoded_like(const array_ptr& values, const arrow::DictionaryArray& like) {
  const auto& type = *like.dict_type();
  const array_ptr plain = cast_to(decoded_values(values), type.value_type()).make_array();
  const array_ptr entries =
      call("drop_null", {call("unique", {checked(arrow::Concatenate({like.dictionary(), plain}))})})
          .make_array();
  const compute::SetLookupOptions among{entries};
  const array_ptr indices = cast_to(call("index_in", {plain}, &among), type.index_type()).make_array();
  return checked(arrow::DictionaryArray::FromArrays(like.type(), indices, entries));
}

array_ptr cast_exactly(const array_ptr& values, const array_ptr& like) {
  const type_ptr& type = like->type();
  if (values->null_count() == values->length())
    return checked(arrow::MakeArrayOfNull(type, values->length()));
  if (type->id() == arrow::Type::DICTIONARY)
    return encoded_like(values, static_cast<const arrow::DictionaryArray&>(*like));
  if (values->type()->Equals(type)) return values;
  if (type->id() == arrow::Type::EXTENSION)
    return arrow::ExtensionType::WrapArray(type, cast_exactly(storage_of(values), storage_of(like)));
  if (type->id() == arrow::Type::RUN_END_ENCODED) {
    const auto& runs = static_cast<const arrow::RunEndEncodedType&>(*type);
    const compute::RunEndEncodeOptions ends{runs.run_end_type()};
    return call("run_end_encode", {cast_to(values, runs.value_type())}, &ends).make_array();
  }
  const array_ptr plain = decoded_values(values);
  array_ptr result = cast_to(plain, type).make_array();
  // Arrow takes rounding a real to be safe.
  if (arrow::is_floating(plain->type_id()) &&
      !cast_to(result, plain->type()).make_array()->Equals(plain, arrow::EqualOptions{}.nans_equal(true)))
    throw input_error{"a number would be rounded"};
  return result;
}

class arrow_columns final : public column_kernels {
  array take(const array& column, const array& positions) const override {
    const array_ptr values = to_arrow(column);
    // A view would keep all the text of its source, and Arrow cannot take from runs.
    const bool is_indirect =
        layout_of(column.format).what == layout::kind::other && !column.format.starts_with("+u");
    if (is_indirect && !column.format.starts_with("+v"))
      return from_arrow_like(
          column,
          cast_exactly(call("take", {decoded_values(values), to_arrow(positions)}).make_array(), values));
    return from_arrow_like(column, call("take", {values, to_arrow(positions)}).make_array());
  }

  array concatenate(std::span<const array> parts) const override {
    arrow::ArrayVector all;
    for (const array& part : parts) all.push_back(to_arrow(part));
    return from_arrow_like(parts.front(), checked(arrow::Concatenate(all)));
  }

  array nulls(const array& type, std::int64_t rows) const override {
    return from_arrow_like(type, checked(arrow::MakeArrayOfNull(field_for(type)->type(), rows)));
  }

  std::optional<array> common_type(const array& a, const array& b) const override {
    const bool are_encoded_alike = !a.dictionary.empty() && !b.dictionary.empty();
    const auto type_in = [&](const array& column) {
      return (are_encoded_alike ? to_arrow(type_of(column)) : decoded_values(to_arrow(type_of(column))))
          ->type();
    };
    const type_ptr first = type_in(a);
    const type_ptr second = type_in(b);
    const auto merged =
        arrow::Field{a.name, first}.MergeWith(arrow::Field{a.name, second}, lossless_promotions());
    if (!merged.ok() || would_change_meaning(*first, *second) || extension_of(a) != extension_of(b))
      return std::nullopt;
    array common = from_arrow(**merged);
    common.metadata = a.metadata;
    return common;
  }

  array cast(const array& column, const array& like) const override {
    return named(from_arrow_like(like, cast_exactly(to_arrow(column), to_arrow(like))), column.name);
  }

  array decoded(const array& column) const override {
    array plain = from_arrow(decoded_values(to_arrow(column)), column.name);
    if (plain.metadata.empty()) plain.metadata = column.metadata;
    return plain;
  }

  bool equal(const array& a, const array& b) const override {
    return decoded_values(to_arrow(a))
        ->Equals(decoded_values(to_arrow(b)), arrow::EqualOptions{}.nans_equal(true));
  }
};

}  // namespace

array_ptr decoded_values(array_ptr values) {
  switch (values->type_id()) {
    case arrow::Type::DICTIONARY: {
      const auto& encoded = static_cast<const arrow::DictionaryArray&>(*values);
      return call("take", {decoded_values(encoded.dictionary()), encoded.indices()}).make_array();
    }
    case arrow::Type::RUN_END_ENCODED: return call("run_end_decode", {values}).make_array();
    case arrow::Type::STRING_VIEW: return cast_to(values, arrow::large_utf8()).make_array();
    case arrow::Type::BINARY_VIEW: return cast_to(values, arrow::large_binary()).make_array();
    case arrow::Type::LIST_VIEW:
      return checked(arrow::ListArray::FromListView(static_cast<const arrow::ListViewArray&>(*values),
                                                    arrow::default_memory_pool()));
    case arrow::Type::LARGE_LIST_VIEW:
      return checked(arrow::LargeListArray::FromListView(
          static_cast<const arrow::LargeListViewArray&>(*values), arrow::default_memory_pool()));
    default: return values;
  }
}

array_ptr comparable(const array& column) {
  array_ptr values = storage_of(decoded_values(to_arrow(column)));
  const arrow::Type::type id = values->type_id();
  if (arrow::is_nested(id) || arrow::is_interval(id))
    throw input_error{
        fmt::format("column '{}' holds {}, which has no order", column.name, values->type()->ToString())};
  if (id == arrow::Type::HALF_FLOAT) return cast_to(values, arrow::float32()).make_array();
  if (id != arrow::Type::DECIMAL32 && id != arrow::Type::DECIMAL64) return values;
  const auto& narrow = static_cast<const arrow::DecimalType&>(*values->type());
  return cast_to(values, arrow::decimal128(narrow.precision(), narrow.scale())).make_array();
}

const column_kernels& the_column_kernels() {
  static const arrow_columns kernels;
  return kernels;
}

}  // namespace troupe::detail::formats
