#include "bindings.hpp"
#include "data/inspection.hpp"
#include "drawings.hpp"
#include "errors.hpp"
#include "invoker.hpp"

#include "troupe/data.hpp"

namespace troupe::python {
namespace {

using namespace detail;
using namespace detail::datasets;

/// Calls the Python map (the call's code, or the pool's actor) with a batch and the frame.
value invoke_map(const invocation& call) {
  map_frame& frame = frame_of(call);
  const value carried = call.arguments.empty() ? value{} : opened(call.arguments.front());
  const worker_gil_lock gil;
  call_trailer trailer;
  try {
    decode_with(carried, [&](const reader& in) { trailer.take(in, carried); });
    const nb::handle map = trailer.function ? nb::handle{trailer.function->callable}
                                            : static_cast<const instance*>(frame.actor)->self.get();
    frame.rows =
        nb::cast<data::batch>(map(std::move(frame.rows), nb::cast(&frame, nb::rv_policy::reference)));
    return {};
  } catch (const nb::python_error& thrown) {
    throw_as_failure(thrown.value(), frame.name);
  }
}

const function_id map_id = register_function("a map in Python", &invoke_map);

mapper mapper_for(code& function, int kind = 0, bool is_pooled = false, bool is_concurrent = false) {
  require_cluster();
  return {static_cast<map_kind>(kind),
          map_id,
          {{function.shared()}},
          is_pooled ? std::optional{function.id()} : std::nullopt,
          function_of(function.id()).short_name,
          is_concurrent};
}

template <class Rows>
Rows mapped(const Rows& before, code& function, int kind, bool is_pooled, bool is_concurrent,
            nb::handle options) {
  return Rows{with_map(inside_of(before), mapper_for(function, kind, is_pooled, is_concurrent),
                       from_python<data::map_options>(options))};
}

/// Each result is a kind, a column, a name and the functions of a custom aggregate.
data::dataset aggregated(const data::dataset& rows, std::vector<std::string> keys, const nb::list& results) {
  std::vector<data::aggregate> wanted;
  for (const nb::handle each : results) {
    data::aggregate& result =
        wanted.emplace_back(data::aggregate{static_cast<data::aggregate::kind>(nb::cast<int>(each[0])),
                                            nb::cast<std::string>(each[1]), nb::cast<std::string>(each[2])});
    for (const nb::handle function : each[3])
      result.functions.push_back(mapper_for(nb::cast<code&>(function)));
  }
  return keys.empty() ? rows.aggregate(std::move(wanted))
                      : rows.group_by(std::move(keys)).aggregate(std::move(wanted));
}

/// Steps on only when the next item is asked for, so that a position stands after the last one given.
template <class Stream>
struct python_stream {
  using item = typename Stream::iterator::value_type;

  item next() {
    if (std::exchange(is_being_read, true)) throw input_error{"another thread is reading this iterator"};
    const auto done = [](bool* flag) { *flag = false; };
    const std::unique_ptr<bool, decltype(done)> however_it_ends{&is_being_read, done};
    const without_gil released;
    auto at = items->begin();
    if (at == std::default_sentinel) throw nb::stop_iteration();
    item found = *at;
    ++at;
    return found;
  }

  std::shared_ptr<Stream> items;
  bool is_being_read = false;
};

using batch_iterator = python_stream<data::batch_stream>;
using epoch_iterator = python_stream<data::epoch_stream>;

/// Converts the options with the GIL, and then runs `use` without it.
template <class Options, class Use>
auto given(nb::handle options, const Use& use) {
  require_cluster();
  const auto chosen = from_python<Options>(options);
  const without_gil released;
  return use(chosen);
}

template <class Rows>
batch_iterator batches_of(const Rows& rows, nb::handle options) {
  return {dropped_without_gil(
      given<data::batch_options>(options, [&](const auto& chosen) { return rows.iter_batches(chosen); }))};
}

/// An epoch keeps its run alive.
struct python_epoch {
  std::shared_ptr<data::epoch> held;
};

template <class Rows>
nb::class_<Rows> bind_readable(nb::module_& core, const char* name) {
  return nb::class_<Rows>(core, name)
      .def("iter_batches", &batches_of<Rows>)
      .def("iter_epochs", [](const Rows& self, nb::handle options) {
        return epoch_iterator{dropped_without_gil(given<data::epoch_options>(
            options, [&](const auto& chosen) { return self.iter_epochs(chosen); }))};
      });
}

template <class Rows>
auto writing_by(void (data::planned_rows::*write)(const std::filesystem::path&, const data::output_options&)
                    const) {
  return [write](const Rows& self, const std::string& path, nb::handle options) {
    given<data::output_options>(options, [&](const auto& chosen) { (self.*write)(path, chosen); });
  };
}

template <class Rows>
nb::class_<Rows> bind_planned(nb::module_& core, const char* name) {
  using text = const std::string&;
  using rows = const Rows&;
  nb::class_<Rows> type = bind_readable<Rows>(core, name);
  type.def("map", &mapped<Rows>)
      .def("select", [](rows self, std::vector<std::string> names) { return self.select(std::move(names)); })
      .def("filter", [](rows self, const data::expression& condition) { return self.filter(condition); })
      .def("with_column",
           [](rows self, text name, const data::expression& value) { return self.with_column(name, value); })
      .def("random_sample",
           [](rows self, double fraction, nb::handle options) {
             return self.random_sample(fraction, from_python<data::sampling_options>(options));
           })
      .def("before_writing",
           [](rows self, code& function) {
             return Rows{with_own_map(inside_of(self), "convert_objects", mapper_for(function))};
           })
      .def("no_rows", [](rows self) { return known_columns(inside_of(self)); })
      .def("limit", [](rows self, std::int64_t count) { return self.limit(count); })
      .def("with_options",
           [](rows self, nb::handle options) {
             return self.with_options(from_python<data::run_options>(options));
           })
      .def("repeat", &Rows::repeat, nb::arg("epochs").none())
      .def(
          "count", [](rows self) { return self.count(); }, uses_cluster{})
      .def(
          "take", [](rows self, std::int64_t count) { return self.take(count); }, uses_cluster{})
      .def(
          "split", [](rows self, int shards, bool equal) { return self.split(shards, {equal}); },
          uses_cluster{})
      .def("write_csv",
           [](rows self, text file, nb::handle options) {
             given<data::csv_output_options>(options,
                                             [&](const auto& chosen) { self.write_csv(file, chosen); });
           })
      .def("write_jsonl", writing_by<Rows>(&Rows::write_jsonl))
      .def("write_parquet", writing_by<Rows>(&Rows::write_parquet))
      .def("write_arrow", writing_by<Rows>(&Rows::write_arrow))
      .def("write_npy",
           [](rows self, text path, text column, nb::handle options) {
             given<data::output_options>(options,
                                         [&](const auto& chosen) { self.write_npy(path, column, chosen); });
           })
      .def("stats", [](rows self) { return report_of(self.stats()); })
      .def("report", [](rows self) { return report_of(self.report()); })
      .def("__str__", [](rows self) { return printed(self); })
      .def("__getstate__",
           [](rows self) {
             const std::optional<detail::value> encoded = encode_plan(inside_of(self));
             if (!encoded) throw nb::type_error("the functions of from_iterable stay in their process");
             return state_of(*encoded);
           })
      .def("__setstate__", [](Rows* self, nb::handle state) {
        new (self) Rows{datasets::decode_plan(value_of_state(state))};
      });
  bind_drawing(type, [](rows self) -> const datasets::plan& { return inside_of(self); });
  return type;
}

void bind_operators(nb::module_& core) {
  using data::dataset;
  using data::pipeline;
  const auto keys = &from_python<std::vector<data::sort_key>>;
  const auto shuffle = &from_python<data::shuffle_options>;
  bind_planned<dataset>(core, "Dataset")
      .def("repartition", &dataset::repartition)
      .def("random_shuffle",
           [=](const dataset& self, nb::handle options) { return self.random_shuffle(shuffle(options)); })
      .def("sort", [=](const dataset& self, nb::handle by) { return self.sort(keys(by)); })
      .def("aggregate", &aggregated)
      .def("map_groups",
           [](const dataset& self, const std::vector<std::string>& by, code& function, int kind,
              bool is_pooled, bool, nb::handle options) {
             return dataset{with_group_map(inside_of(self), by, mapper_for(function, kind, is_pooled),
                                           from_python<data::map_options>(options))};
           })
      .def("join",
           [](const dataset& self, const dataset& other, std::vector<std::string> by, nb::handle options) {
             return self.join(other, std::move(by), from_python<data::join_options>(options));
           })
      .def("blocks", [](const dataset& self) { return known_blocks(inside_of(self)); })
      .def("slice", [](const dataset& self, std::int64_t first,
                       std::int64_t last) { return dataset{with_slice(inside_of(self), first, last)}; })
      .def("union", &dataset::union_with)
      .def("zip", &dataset::zip)
      .def("materialize", &dataset::materialize, uses_cluster{})
      .def("window", [](const dataset& self, nb::handle options) {
        return self.window(from_python<data::window_options>(options));
      });
  bind_planned<pipeline>(core, "Pipeline")
      .def("random_shuffle_each_window",
           [=](const pipeline& self, nb::handle options) {
             return self.random_shuffle_each_window(shuffle(options));
           })
      .def("repartition_each_window", &pipeline::repartition_each_window)
      .def("sort_each_window",
           [=](const pipeline& self, nb::handle by) { return self.sort_each_window(keys(by)); });
  bind_readable<data::shard>(core, "Shard")
      .def("__getstate__", [](const data::shard& self) { return state_of(encode(self)); })
      .def("__setstate__", [](data::shard* self, nb::handle state) {
        new (self) data::shard{decode<data::shard>(value_of_state(state))};
      });
}

/// `begin` gives a function that gives the next window, or `None`.
generator<data::dataset> windows_from(shared_object begin) {  // NOLINT(performance-unnecessary-value-param)
  shared_object next;
  for (;;) {
    std::optional<data::dataset> window;
    {
      const gil_lock gil;
      try {
        if (!next) next = share(shielded_function{begin.get()}());
        window = nb::cast<std::optional<data::dataset>>(shielded_function{next.get()}());
      } catch (const nb::python_error& thrown) {
        throw raised_in_python{thrown};
      }
    }
    if (!window) co_return;
    co_yield *window;
  }
}

template <class Options>
void bind_reader(nb::module_& core, const char* name,
                 data::dataset (*read)(const data::paths&, const Options&)) {
  core.def(name, [read](const std::vector<std::string>& paths, nb::handle options) {
    return given<Options>(options, [&](const Options& chosen) { return read(paths, chosen); });
  });
}

void bind_sources(nb::module_& core) {
  core.def("range", &data::range, uses_cluster{});
  core.def("from_batch", &data::from_batch, uses_cluster{});
  core.def("from_windows", [](nb::object begin, bool can_begin_again) {
    require_cluster();
    return data::pipeline{
        plan_of_windows([begin = share(std::move(begin))] { return windows_from(begin); }, can_begin_again)};
  });

  bind_reader(core, "read_text", &data::read_text);
  bind_reader(core, "read_csv", &data::read_csv);
  bind_reader(core, "read_jsonl", &data::read_jsonl);
  bind_reader(core, "read_parquet", &data::read_parquet);
  bind_reader(core, "read_arrow", &data::read_arrow);
  bind_reader(core, "read_npy", &data::read_npy);
  bind_reader(core, "read_binary_files", &data::read_binary_files);
}

/// The pipeline outlives the generator, which refers to it.
struct window_iterator {
  struct reading {
    data::pipeline source;
    std::optional<generator<data::dataset>> windows{};
    std::optional<decltype(std::declval<generator<data::dataset>&>().begin())> at{};
  };

  data::dataset next() const {
    if (!state->at) {
      state->at.emplace(state->windows.emplace(state->source.iter_windows()).begin());
    } else if (*state->at != std::default_sentinel) {
      ++*state->at;
    }
    if (*state->at == std::default_sentinel) throw nb::stop_iteration();
    return **state->at;
  }

  std::shared_ptr<reading> state;
};

void bind_iterators(nb::module_& core) {
  nb::class_<batch_iterator>(core, "BatchIterator")
      .def("__next__", &batch_iterator::next)
      .def("position", [](const batch_iterator& self) { return self.items->position(); });
  nb::class_<epoch_iterator>(core, "EpochIterator").def("__next__", [](epoch_iterator& self) {
    return python_epoch{dropped_without_gil(self.next())};
  });
  nb::class_<python_epoch>(core, "Epoch")
      .def_prop_ro("index", [](const python_epoch& self) { return self.held->index(); })
      .def("iter_batches",
           [](const python_epoch& self, nb::handle options) { return batches_of(*self.held, options); });
  nb::class_<window_iterator>(core, "WindowIterator")
      .def("__init__",
           [](window_iterator* self, const data::pipeline& source) {
             new (self) window_iterator{dropped_without_gil(window_iterator::reading{source})};
           })
      .def("__next__", &window_iterator::next, uses_cluster{});
}

}  // namespace

void bind_datasets(nb::module_& core) {
  bind_operators(core);
  bind_sources(core);
  bind_iterators(core);
}

}  // namespace troupe::python
