"""A graph's summary, with names in place of the core's codes."""

from typing import Any

# In the order of the core's `feature_kind`, `time_scale` and `dtype`.
KINDS = ["dense", "sparse", "string", "untyped"]
TIME_SCALES = ["unknown", "dates", "other"]
DTYPES = [
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    "float16",
    "float32",
    "float64",
]


def described(summary: dict[str, Any]) -> dict[str, Any]:
    names = {each["type"]: each["name"] for each in summary["node_types"]}

    def features(forms: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [
            {key: value for key, value in each.items() if key != "type"}
            | {"kind": KINDS[each["kind"]], "dtype": DTYPES[each["type"]]}
            for each in forms
        ]

    def common(each: dict[str, Any]) -> dict[str, Any]:
        return {key: each[key] for key in ("type", "name", "count")} | {
            "features": features(each["features"])
        }

    return summary | {
        "times": TIME_SCALES[summary["times"]],
        "node_types": [
            common(each) | {"has_text_ids": each["has_text_ids"]} for each in summary["node_types"]
        ],
        "edge_types": [
            common(each)
            | {end: names.get(each[end]) for end in ("source_type", "target_type")}
            | {role: each[role] for role in ("weight_column", "time_column")}
            for each in summary["edge_types"]
        ],
        "node_features": features(summary["node_features"]),
        "edge_features": features(summary["edge_features"]),
    }
