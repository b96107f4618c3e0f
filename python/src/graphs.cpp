#include <functional>

#include "arrays.hpp"
#include "bindings.hpp"
#include "troupe/graph.hpp"
#include "values.hpp"

namespace troupe::python {
namespace {

// In a unity build with dags.cpp, `graph` would also name the DAG's type.
namespace graph = troupe::graph;

using graph::client;

graph::type_set types_in(nb::handle given) {
  if (given.is_none()) return graph::all_types;
  const bool has_names = nb::len(given) > 0 && nb::isinstance<nb::str>(given[0]);
  return has_names ? graph::type_set{from_python<std::vector<std::string>>(given)}
                   : graph::type_set{from_python<std::vector<std::int64_t>>(given)};
}

graph::fanout_list fanouts_in(nb::handle given) {
  if (nb::len(given) == 0 || !nb::isinstance<nb::dict>(given[0])) return from_python<std::vector<int>>(given);
  std::vector<graph::fanout_list::of_type> by_type;
  for (const nb::handle each : given)
    by_type.push_back({types_in(each["types"]), from_python<std::vector<int>>(each["hops"])});
  return by_type;
}

/// Converts a query's argument, which the package has brought into shape. `None` stands for the default.
template <class T>
T converted(nb::handle given) {
  if constexpr (std::same_as<T, graph::node_ids> || std::same_as<T, graph::edge_ids>) {
    return required_tensor(given);
  } else if constexpr (std::same_as<T, graph::timestamps>) {
    return given.is_none() ? T{} : T{required_tensor(given)};
  } else if constexpr (std::same_as<T, graph::type_set>) {
    return types_in(given);
  } else if constexpr (std::same_as<T, graph::feature_list>) {
    return from_python<std::vector<graph::feature>>(given);
  } else if constexpr (std::same_as<T, graph::fanout_list>) {
    return fanouts_in(given);
  } else if constexpr (std::same_as<T, graph::table_rows>) {
    if (nb::isinstance<data::batch>(given)) return nb::cast<data::batch>(given);
    if (nb::isinstance<data::dataset>(given)) return nb::cast<data::dataset>(given);
    return converted<std::filesystem::path>(given);
  } else if constexpr (std::same_as<T, std::vector<graph::node_table>> ||
                       std::same_as<T, std::vector<graph::edge_table>>) {
    T tables;
    for (const nb::handle each : given) tables.push_back(converted<typename T::value_type>(each));
    return tables;
  } else if constexpr (std::same_as<T, dtype>) {
    const auto name = nb::cast<std::string_view>(given);
    if (const auto type = dtype_named(name)) return *type;
    throw input_error{fmt::format("a feature cannot be read as {}", name)};
  } else if constexpr (std::same_as<T, std::filesystem::path>) {
    return from_python<std::string>(given);
  } else if constexpr (detail::plain_struct<T>) {
    T options{};
    std::string_view names = detail::field_names<T>;
    detail::for_each_field(options, [&]<class Field>(Field& field, std::size_t) {
      const nb::object chosen = call_method(given, "get", names.substr(0, names.find(',')));
      names.remove_prefix(names.find(',') + 1);
      if (!chosen.is_none()) field = converted<Field>(chosen);
    });
    return options;
  } else {
    return from_python<T>(given);
  }
}

/// Tensors become arrays without a copy, and structs become dicts.
template <class T>
nb::object result_of(T result) {
  if constexpr (std::derived_from<T, any_tensor>) {
    return writable_array(std::move(result));
  } else if constexpr (std::same_as<T, client>) {
    return nb::cast(std::move(result));
  } else if constexpr (detail::is_instance<T, std::vector>) {
    nb::list items;
    for (auto& each : result) items.append(result_of(std::move(each)));
    return items;
  } else if constexpr (detail::plain_struct<T>) {
    nb::dict fields;
    std::string_view names = detail::field_names<T>;
    detail::for_each_field(result, [&](auto& field, std::size_t) {
      fields[nb::cast(names.substr(0, names.find(',')))] = result_of(std::move(field));
      names.remove_prefix(names.find(',') + 1);
    });
    return fields;
  } else {
    return to_python(result);
  }
}

template <class... Parameters>
std::tuple<Parameters...> all_converted(const nb::args& given) {
  return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    return std::tuple<Parameters...>{converted<Parameters>(given[Index])...};
  }(std::index_sequence_for<Parameters...>{});
}

template <class Result, class... Parameters>
auto query(Result (client::*ask)(Parameters...) const) {
  return [ask](const client& self, const nb::args& given) {
    // A forked process, such as a worker of PyTorch's loader, can still read a loaded graph's mapped files.
    if (!detail::is_forked()) require_cluster();
    const auto arguments = all_converted<std::remove_cvref_t<Parameters>...>(given);
    return result_of([&] {
      const without_gil released;
      return std::apply(std::bind_front(ask, &self), arguments);
    }());
  };
}

template <class Result, class... Parameters>
auto operation(Result (*run)(Parameters...)) {
  return [run](const nb::args& given) {
    const auto arguments = all_converted<std::remove_cvref_t<Parameters>...>(given);
    const without_gil released;
    return std::apply(run, arguments);
  };
}

template <class Ids>
using dense_query = any_tensor (client::*)(const Ids&, const graph::feature_list&, dtype,
                                           const graph::timestamps&) const;

}  // namespace

void bind_graphs(nb::module_& core) {
  nb::class_<client>(core, "Graph")
      .def("info", query(&client::info))
      .def("shard_count", query(&client::shard_count))
      .def("version", query(&client::version))
      .def("snapshot", query(&client::snapshot))
      .def("reversed", query(&client::reversed))
      .def("ids_of", query(&client::ids_of))
      .def("ids_of_names", query(&client::ids_of_names))
      .def("own_ids", query(&client::own_ids))
      .def("all_nodes", query(&client::all_nodes))
      .def("all_edges", query(&client::all_edges))
      .def("node_count", query(&client::node_count))
      .def("edge_count", query(&client::edge_count))
      .def("node_types", query(&client::node_types))
      .def("node_names", query(&client::node_names))
      .def("neighbor_count", query(&client::neighbor_count))
      .def("neighbors", query(&client::neighbors))
      .def("node_features", query(dense_query<graph::node_ids>{&client::node_features}))
      .def("edge_features", query(dense_query<graph::edge_ids>{&client::edge_features}))
      .def("node_sparse_features", query(&client::node_sparse_features))
      .def("edge_sparse_features", query(&client::edge_sparse_features))
      .def("node_string_features", query(&client::node_string_features))
      .def("edge_string_features", query(&client::edge_string_features))
      .def("sample_nodes", query(&client::sample_nodes))
      .def("sample_edges", query(&client::sample_edges))
      .def("sample_neighbors", query(&client::sample_neighbors))
      .def("sample_subgraph", query(&client::sample_subgraph))
      .def("random_walk", query(&client::random_walk))
      .def("sample_negatives", query(&client::sample_negatives))
      .def("__getstate__",
           [](const client& self) {
             const auto [stored, name, version] = codec<client>::encode(self);
             return nb::make_tuple(stored ? nb::cast(object_ref{stored}) : nb::none(), name, version);
           })
      .def("__setstate__", [](client* self, const nb::tuple& state) {
        new (self) client{
            codec<client>::decode({state[0].is_none() ? nullptr : nb::cast<const object_ref&>(state[0]).held,
                                   nb::cast<std::string>(state[1]), nb::cast<std::string>(state[2])})};
      });

  const nb::call_guard<with_cluster> needs_cluster;
  core.def("load_graph", operation(&graph::load), needs_cluster);
  core.def("serve_graph", operation(&graph::serve), needs_cluster);
  core.def("find_graph", operation(&graph::find), needs_cluster);
  core.def("stop_graph", operation(&graph::stop), needs_cluster);
  core.def("convert_graph",
           [](const nb::args& given) { return to_python(operation(&graph::convert)(given)); });
  core.def("graph_from_tables",
           [](const nb::args& given) { return to_python(operation(&graph::from_tables)(given)); });
  core.def("graph_info", [](const nb::args& given) { return to_python(operation(&graph::info)(given)); });
  core.def("graph_id_of", &graph::id_of);
}

}  // namespace troupe::python
