#include <fcntl.h>
#include <unistd.h>

#include "admin/listing.hpp"

#include "admin/table.hpp"
#include "commands.hpp"
#include "dag/jobs/job_drawing.hpp"
#include "jobs/job_source.hpp"
#include "troupe/errors.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

bool wants_text(const dump_request& request) {
  return request.wants_report || request.wants_list || request.wants_profile;
}

std::string format_for(const dump_request& request) {
  std::string extension = std::filesystem::path{request.output}.extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  const bool is_picture =
      extension == ".svg" || extension == ".png" || extension == ".html" || extension == ".dot";
  if (wants_text(request) && !is_picture) return extension == ".json" ? "json" : "text";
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

std::string contents_for_calls(job_source& source, const std::string& job, const dump_request& request) {
  const job_calls calls = source.calls(job);
  const auto other =
      request.against.empty() ? nullptr : std::make_unique<job_calls>(source.calls(request.against));
  const dump_options& options = request.options;
  if (calls.activity.groups.empty())
    fmt::print(stderr, "troupe: job {} has recorded no call\n", calls.activity.name);
  if (!request.wants_profile)
    return dag::draw_job(calls, dag::format_named(options.format), options.drawing, other.get());
  return options.format == "json" ? dag::profile_json(calls, other.get())
                                  : dag::profile_text(calls, other.get());
}

std::string contents_for(const target& cluster, const std::string& job, const dump_request& request) {
  job_source source{cluster};
  dump_options options = request.options;
  const drawing_options& drawing = options.drawing;
  if (request.wants_calls || request.wants_profile || parse_object_id(drawing.root) ||
      parse_object_id(drawing.around))
    return contents_for_calls(source, job, request);
  const std::vector<job_record> records = source.records(job);
  if (count_graphs(records) == 0 && !wants_text(request) && !options.graph)
    return contents_for_calls(source, job, request);
  options.unfinished = source.calls(job, 0).activity.state_of_unfinished();
  if (request.wants_list) return graph_list(records, options.format == "json");
  if (const std::size_t count = count_graphs(records);
      count > 1 && !options.graph && options.drawing.root.empty() && options.drawing.around.empty()) {
    fmt::print(stderr, "troupe: this is the last of {} graphs; --list shows them, and --graph picks one\n",
               count);
  }
  if (request.wants_report) return dump_report(records, options);
  if (request.against.empty()) return detail::dump(records, options);
  return dump_against(records, options, source.records(request.against), "job " + request.against);
}

}  // namespace

int dump(const target& cluster, const std::string& job, dump_request request) {
  std::string& format = request.options.format;
  if (format.empty()) format = format_for(request);
  if (wants_text(request) && format != "text" && format != "json") {
    throw input_error{fmt::format("--profile, --report and --list give text or JSON, not {}", format)};
  }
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
