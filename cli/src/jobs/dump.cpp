#include <fcntl.h>
#include <unistd.h>

#include "admin/connect.hpp"
#include "admin/listing.hpp"
#include "admin/serving.hpp"
#include "admin/table.hpp"
#include "commands.hpp"
#include "troupe/errors.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

std::string format_for(const dump_request& request) {
  std::string extension = std::filesystem::path{request.output}.extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  if (request.wants_report || request.wants_list) return extension == ".json" ? "json" : "text";
  return extension.empty() || extension == ".gv" ? "dot" : extension.substr(1);
}

std::string graph_list(const std::vector<job_record>& records, bool as_json) {
  table rows{{"GRAPH", "ROOT", "NODES BUILT", "NODES RUN", "COMPILED", "DISABLED PASSES"}};
  json list = json::array();
  for (const auto& [title, built, executed, is_compiled, disabled] : list_graphs(records)) {
    const std::size_t number = rows.size();
    list.push_back({{"graph", number},
                    {"root", title},
                    {"nodes_built", built},
                    {"nodes_run", executed},
                    {"compiled", is_compiled},
                    {"disabled_passes", disabled}});
    rows.push_back({fmt::to_string(number), title, fmt::to_string(built), fmt::to_string(executed),
                    is_compiled ? "yes" : "no", fmt::to_string(fmt::join(disabled, ", "))});
  }
  return as_json ? json_text({{"graphs", list}}) : table_text(std::move(rows));
}

std::string contents_for(const target& cluster, const std::string& job, const dump_request& request) {
  auto head = connect(cluster);
  const auto records_of = [&](const std::string& which) {
    if (auto live = records_of_application(head, which)) return std::move(*live);
    return head.ask<std::vector<job_record>>(port::jobs, records_wanted{.job = which});
  };
  const std::vector<job_record> records = records_of(job);
  const dump_options& options = request.options;
  if (request.wants_list) return graph_list(records, options.format == "json");
  if (const std::size_t count = count_graphs(records);
      count > 1 && !options.graph && options.drawing.root.empty() && options.drawing.around.empty()) {
    fmt::print(stderr, "troupe: this is the last of {} graphs; --list shows them, and --graph picks one\n",
               count);
  }
  if (request.wants_report) return dump_report(records, options);
  if (request.against.empty()) return detail::dump(records, options);
  return dump_against(records, options, records_of(request.against), "job " + request.against);
}

}  // namespace

int dump(const target& cluster, const std::string& job, dump_request request) {
  std::string& format = request.options.format;
  if ((request.wants_report || request.wants_list) && !format.empty() && format != "json") {
    throw input_error{fmt::format("--report and --list give text or JSON, not {}", format)};
  }
  if (format.empty()) format = format_for(request);
  if (request.output.empty() && format == "png" && isatty(STDOUT_FILENO)) {
    throw input_error{"a PNG would garble the terminal: give -o FILE"};
  }
  const std::string contents = contents_for(cluster, job, request);
  const descriptor file = request.output.empty()
                              ? descriptor{dup(STDOUT_FILENO)}
                              : open_file(request.output, O_WRONLY | O_CREAT | O_TRUNC, 0666);
  write_all(file, bytes_of(contents), "write the drawing");
  return 0;
}

}  // namespace troupe::cli
