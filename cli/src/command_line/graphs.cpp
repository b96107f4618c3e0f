#include "command_line/command_line.hpp"
#include "graphs/graph.hpp"

namespace troupe::cli {
namespace {

enum class graph_named { by_name, by_name_or_folder };

CLI::App& add_graph_command(command_line& line, CLI::App& graphs, const char* name, const char* description,
                            graph_named how, std::function<int(const graph_target&)> perform) {
  auto& chosen = line.slot<graph_target>();
  chosen.command = line.arguments();
  CLI::App& command = line.add(graphs, name, description,
                               [&chosen, perform = std::move(perform)] { return perform(chosen); });
  const bool is_name = how == graph_named::by_name;
  command
      .add_option(is_name ? "NAME" : "GRAPH", chosen.name,
                  is_name ? "The graph's name" : "A folder, or the name of a served graph")
      ->required();
  add_address_option(command, chosen.address);
  return command;
}

void add_convert_command(command_line& line, CLI::App& graphs) {
  auto& input = line.slot<std::string>();
  auto& output = line.slot<std::string>();
  auto& options = line.slot<graph::convert_options>();
  CLI::App& command = line.add(graphs, "convert", "Turn a graph's files into a folder that can be loaded",
                               [&] { return convert_graph(input, output, options); });
  command.add_option("INPUT", input, "A file (plain, .gz or .xz), a folder or a pattern")->required();
  command.add_option("OUTPUT", output, "The folder to write")->required();
  command.add_option("--format", options.format, "Of the input [default: told from the input]")
      ->check(CLI::IsMember({"edgelist", "json", "tsv", "binary", "plain", "parquet", "npy"}));
  add_number<int>(command, "--shards", options.shards,
                  "How many shards load starts by default [default: one a node]")
      ->check(from_to(0, INT_MAX));
  command.add_flag("--undirected", options.undirected, "Add each edge's reverse, and drop exact repeats");
  command.add_flag("--append", options.append, "Add to the graph that OUTPUT holds");
  command.add_flag_function(
      "--shared-ids,!--separate-ids", [&](std::int64_t count) { options.shared_ids = count > 0; },
      "Whether equal ids in the source's and the target's columns are one node");
  add_number<std::int64_t>(command, "--memory-bytes", options.memory_bytes,
                           "Limits the work done at once [default: 1GB]")
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue(false).description(""));
  command.add_option("--nodes", options.nodes, "The table of nodes, or the array of their features")
      ->type_name("FILE");
  command.add_flag_function(
      "--header,!--no-header", [&](std::int64_t count) { options.header = count > 0; },
      "Whether a table's first row names its columns");
  command
      .add_option_function<char>(
          "--separator", [&](char given) { options.separator = given; }, "What lies between a table's cells")
      ->type_name("CHAR");
  command
      .add_option_function<std::int64_t>(
          "--skip-lines", [&](std::int64_t given) { options.skip_lines = given; }, "The lines above a table")
      ->type_name("N");
  command
      .add_option_function<std::string>(
          "--date-format", [&](const std::string& given) { options.date_format = given; },
          "How dates are spelt, such as %d/%m/%Y")
      ->type_name("FORMAT");
  command.add_flag("--text-ids", options.text_ids, "Take ids such as -1 and 1.5 as text");
  for (const bool is_of_edges : {true, false}) {
    const std::string side = is_of_edges ? "edge" : "node";
    command
        .add_option("--" + side + "-columns", is_of_edges ? options.edge_columns : options.node_columns,
                    "Names for the columns of the " + side + " table; - leaves one out")
        ->type_name("A,B,...")
        ->delimiter(',')
        ->allow_extra_args(false);
    command
        .add_option("--" + side + "-features", is_of_edges ? options.edge_features : options.node_features,
                    "The type of a feature, such as 0=float32, 1=sparse_int64 or 2=string; may be repeated")
        ->type_name("ID=TYPE")
        ->delimiter('=')
        ->allow_extra_args(false);
  }
  command
      .add_option("--edgelist-options", options.edgelist_options, "The keywords of DeepGNN's EdgeListDecoder")
      ->type_name("JSON");
}

void add_info_command(command_line& line, CLI::App& graphs) {
  auto& check = line.slot<bool>();
  auto& json = line.slot<bool>();
  CLI::App& command = add_graph_command(
      line, graphs, "info", "Show a graph's types and features", graph_named::by_name_or_folder,
      [&](const graph_target& chosen) { return describe_graph(chosen, check, json); });
  command.add_flag("--check", check, "Check every byte of a folder's files");
  command.add_flag("--json", json, "Print JSON");
}

void add_serve_commands(command_line& line, CLI::App& graphs) {
  auto& folder = line.slot<std::string>();
  auto& options = line.slot<graph::load_options>();
  CLI::App& serving = add_graph_command(
      line, graphs, "serve", "Keep a graph loaded under a name, in place of any that has it",
      graph_named::by_name, [&](const graph_target& chosen) { return serve_graph(chosen, folder, options); });
  serving.add_option("FOLDER", folder, "A converted graph, or DeepGNN's binary")->required();
  add_number<int>(serving, "--shards", options.shards,
                  "How many to start [default: as converted, or one for each node]");
  add_number<int>(serving, "--replicas", options.replicas, "Copies of each shard [default: 1]");
  serving.add_flag("--ship", options.ship, "Copy the files to each shard, even where it can see them");
  add_number<std::int64_t>(serving, "--cache-bytes", options.cache_bytes,
                           "What each node keeps of other nodes' features [default: 1GB]")
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue(false).description(""));
  add_graph_command(line, graphs, "stop", "Stop serving a graph", graph_named::by_name, stop_graph);
}

void add_query_command(command_line& line, CLI::App& graphs) {
  auto& query = line.slot<graph_query>();
  CLI::App& asking = add_graph_command(
      line, graphs, "query", "Print a line of JSON about each node", graph_named::by_name_or_folder,
      [&](const graph_target& chosen) { return query_graph(chosen, query); });
  asking.add_option("WHAT", query.what, "What to show of each node")
      ->required()
      ->check(CLI::IsMember({"node", "neighbors", "sample", "walk"}));
  asking.add_option("IDS", query.ids,
                    "Numbers, text ids, or TYPE:ID in a typed graph [default: a random node]");
  asking.add_option("--edge-types", query.edge_types, "The types of edge to follow [default: all]")
      ->delimiter(',')
      ->allow_extra_args(false);
  asking
      .add_option("--timestamp", query.timestamp,
                  "Look at a temporal graph as it was then: a number, or a date such as 2020-03-31")
      ->type_name("TIME");
  asking.add_option("--count", query.count, "Neighbours in a sample, or steps in a walk [default: 10]");
  asking.add_option("--strategy", query.strategy, "Of a sample [default: weighted]")
      ->check(CLI::IsMember(strategy_names));
  asking.add_option("--seed", query.seed, "Of the random draws [default: a new one]");
}

}  // namespace

void declare_graph_commands(command_line& line) {
  CLI::App& graphs =
      *line.root().add_subcommand("graph", "Prepare, serve and inspect graphs")->require_subcommand(1);
  add_convert_command(line, graphs);
  add_info_command(line, graphs);
  add_serve_commands(line, graphs);
  add_query_command(line, graphs);
}

}  // namespace troupe::cli
