"""Random schemas and tables of every type that a block holds."""

import decimal

import pyarrow as pa

ORDERED = [
    pa.bool_(),
    pa.int8(),
    pa.int32(),
    pa.int64(),
    pa.uint16(),
    pa.uint64(),
    pa.float32(),
    pa.float64(),
    pa.string(),
    pa.large_string(),
    pa.binary(),
    pa.binary(3),
    pa.date32(),
    pa.time32("ms"),
    pa.time64("us"),
    pa.timestamp("s"),
    pa.timestamp("ms", "Europe/Oslo"),
    pa.timestamp("us", "UTC"),
    pa.timestamp("ns"),
    pa.duration("ms"),
    pa.decimal128(10, 2),
    pa.decimal128(38, 0),
    pa.decimal256(50, 5),
    pa.dictionary(pa.int8(), pa.string()),
]


def random_type(chance, depth=0):
    if depth == 2 or chance.random() < 0.55:
        return chance.choice(ORDERED if depth == 0 else ORDERED[:-1])
    inner = random_type(chance, depth + 1)
    return chance.choice(
        [
            pa.list_(inner),
            pa.large_list(inner),
            pa.struct({"a": inner, "b": random_type(chance, depth + 1)}),
            pa.map_(chance.choice([pa.string(), pa.int32()]), inner),
            pa.list_(pa.float32(), 3),
            pa.list_(pa.list_(pa.int16(), 2), 2),
        ]
    )


def random_cell(chance, kind, nulls=0.15):
    """Values repeat, so that groups and joins have matches."""
    types, small = pa.types, chance.randrange(6)
    if chance.random() < nulls:
        return None
    if types.is_fixed_size_list(kind):
        return [random_cell(chance, kind.value_type, 0) for _ in range(kind.list_size)]
    if types.is_map(kind):
        keys = dict.fromkeys(random_cell(chance, kind.key_type, 0) for _ in range(small % 3))
        return [(key, random_cell(chance, kind.item_type)) for key in keys]
    if types.is_list(kind) or types.is_large_list(kind):
        return [random_cell(chance, kind.value_type) for _ in range(small % 4)]
    if types.is_struct(kind):
        return {field.name: random_cell(chance, field.type) for field in kind}
    if types.is_integer(kind):
        return small if small < 4 else 2 ** (kind.bit_width - 1) - small
    if types.is_decimal(kind):
        return decimal.Decimal(small * 1234567 - 2000000).scaleb(-kind.scale)
    if types.is_temporal(kind):
        return small * (7 if types.is_date(kind) else 10_000_019)
    if types.is_boolean(kind):
        return small < 3
    if types.is_floating(kind):
        return [0.0, 0.5, -1.25, 3.0, 1e10, float("inf")][small]
    if types.is_binary(kind) or types.is_fixed_size_binary(kind):
        return bytes([small, 255, 0])
    return ["", "a", "é", "007", "b b", "=1"][small]


def random_table(chance, rows):
    """It has a unique `id`, a `key` of a type with an order, a number `n`, and some other columns."""
    kinds = {"key": chance.choice(ORDERED), "n": chance.choice([pa.int32(), pa.decimal128(10, 2)])}
    kinds |= {f"c{index}": random_type(chance) for index in range(chance.randrange(1, 5))}
    columns = {
        name: pa.array([random_cell(chance, kind) for _ in range(rows)], kind) for name, kind in kinds.items()
    }
    return pa.table({"id": pa.array(range(rows), pa.int64()), **columns})
