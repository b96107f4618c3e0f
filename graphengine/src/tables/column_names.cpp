#include "tables/column_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

struct role_names {
  column_role meaning;
  table_of content;
  std::string_view names;  ///< In lower case, with only letters and digits, and a space on either side.
};

constexpr role_names known_names[] = {
    {column_role::source, table_of::edges,
     " source src from sourceid srcid fromid fromnodeid node1 id1 u head "},
    {column_role::target, table_of::edges,
     " target dst dest destination to targetid dstid toid tonodeid node2 id2 v tail "},
    {column_role::type, table_of::edges, " type edgetype etype "},
    {column_role::weight, table_of::edges, " weight weights edgeweight w "},
    {column_role::created, table_of::edges, " created createdat time timestamp ts "},
    {column_role::removed, table_of::edges, " removed removedat "},
    {column_role::source, table_of::nodes, " id node nodeid "},
    {column_role::type, table_of::nodes, " type nodetype ntype "},
    {column_role::weight, table_of::nodes, " weight nodeweight "}};

/// Words that say which end a column is, or that it holds ids.
constexpr std::string_view filler_words =
    " id ids idx index key name no number a b i j u v x y source src from head start left first "
    "target dst dest destination to tail end right second ";

bool is_listed(std::string_view list, const std::string& word) {
  return !word.empty() && list.find(' ' + word + ' ') != std::string_view::npos;
}

bool is_letter(unsigned char c) {
  return std::isalpha(c) != 0 || c >= 0x80;
}

std::string_view stem_of(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

/// For an edge table that adds to a graph whose node types have ids of their own.
edge_ends stored_ends(conversion& into, const std::string& source, const std::string& target) {
  const summary& graph = into.names().described();
  std::vector<std::string> names;
  for (const type_info& each : graph.edge_types) {
    if (each.source_type >= 0 && name_of(each, graph) == fmt::format("{}__{}__{}", source, each.name, target))
      names.push_back(each.name);
  }
  if (names.size() == 1) return typed_ends(into, source, names.front(), target);
  throw input_error{
      fmt::format("the graph has {} edge types from '{}' to '{}'; `from_tables` takes the types' names",
                  names.size(), source, target)};
}

}  // namespace

std::optional<column_role> role_of(std::string_view name, table_of content) {
  std::string plain;
  for (const unsigned char c : name) {
    if (std::isalnum(c) != 0) plain += static_cast<char>(std::tolower(c));
  }
  for (const role_names& each : known_names) {
    if (each.content == content && is_listed(each.names, plain)) return each.meaning;
  }
  return std::nullopt;
}

std::string subject_of(std::string_view name) {
  std::vector<std::string> words(1);
  for (unsigned char before = 0; const unsigned char c : name) {
    if (!is_letter(c) || (std::isupper(c) != 0 && std::islower(before) != 0)) words.emplace_back();
    if (is_letter(c)) words.back() += static_cast<char>(std::tolower(c));
    before = c;
  }
  std::string subject;
  for (const std::string& word : words) {
    if (!word.empty() && !is_listed(filler_words, word)) subject += (subject.empty() ? "" : "_") + word;
  }
  return subject.size() > 5 && subject.ends_with("id") ? subject.substr(0, subject.size() - 2) : subject;
}

bool is_same_feature(std::string_view name, std::string_view other) {
  return stem_of(name) == stem_of(other);
}

std::int64_t number_ending(std::string_view name) {
  std::int64_t number = -1;
  std::from_chars(name.data() + stem_of(name).size(), name.data() + name.size(), number);
  return number;
}

std::string feature_name(std::string_view first_column, std::size_t columns,
                         std::vector<std::string>& taken) {
  std::string_view stem = columns == 1 ? first_column : stem_of(first_column);
  if (columns > 1) stem = stem.substr(0, stem.find_last_not_of("_-. ") + 1);
  const std::string wanted{stem.empty() ? "x" : stem};
  std::string name = wanted;
  for (int repeat = 2; std::ranges::count(taken, name) > 0; ++repeat)
    name = fmt::format("{}_{}", wanted, repeat);
  return taken.emplace_back(name);
}

edge_ends typed_ends(conversion& into, const std::string& source, const std::string& name,
                     const std::string& target) {
  schema& names = into.names();
  const std::int32_t from = names.node_type(source).type;
  const std::int32_t to = names.node_type(target).type;
  edge_ends ends{from, to, names.ids_of(from), names.ids_of(to), names.edge_type(from, name, to).type};
  if (into.is_undirected() && from != to) {
    constexpr std::string_view prefix = "rev_";
    const std::string reverse =
        name.starts_with(prefix) ? name.substr(prefix.size()) : std::string{prefix} + name;
    ends.reverse_type = names.edge_type(to, reverse, from).type;
  }
  return ends;
}

edge_ends ends_of_columns(conversion& into, const std::string& source, const std::string& target,
                          std::optional<bool> shared_ids, bool has_type_column) {
  const summary& graph = into.names().described();
  const bool are_ends = role_of(source, table_of::edges) == column_role::source &&
                        role_of(target, table_of::edges) == column_role::target;
  std::pair subjects{subject_of(source), subject_of(target)};
  const bool do_differ = !are_ends && subjects.first != subjects.second;
  if (!do_differ || subjects.first.empty() || subjects.second.empty()) subjects = {"source", "target"};

  if (into.options().append) {
    if (shared_ids == graph.has_ids_per_type)
      throw input_error{"the option `shared_ids` is not as it was when the graph was converted"};
    if (graph.has_ids_per_type) return stored_ends(into, subjects.first, subjects.second);
    if (!has_type_column && std::ranges::any_of(graph.edge_types, [](const type_info& each) {
          return each.type > 0 && !each.name.empty();
        }))
      throw input_error{"the graph's edge types have names, so the table needs a column `type`"};
    return {};
  }
  if (!shared_ids && do_differ) {
    throw input_error{fmt::format(
        "an id in '{}' may or may not be the same node as that id in '{}'. Say which with the option "
        "`shared_ids`: true (--shared-ids) for one kind of node, such as people who follow people, or false "
        "(--separate-ids) for two, such as users and films",
        source, target)};
  }
  if (shared_ids != false) return {};
  into.names().declare_node_types({subjects.first, subjects.second});
  return typed_ends(into, subjects.first, "to", subjects.second);
}

}  // namespace troupe::graph::internal
