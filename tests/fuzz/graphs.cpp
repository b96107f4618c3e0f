// The converter's readers, and troupe's own graph files.

#include "format/bucket.hpp"
#include "format/manifest.hpp"
#include "targets.hpp"
#include "troupe/detail/buffer.hpp"
#include "troupe/graph/convert.hpp"

namespace troupe::fuzz {
namespace {

namespace fs = std::filesystem;
using namespace graph::internal;

/// An input is a folder: each file follows this mark and a line with its name.
constexpr std::string_view file_mark = "\n@@@";

void convert_files(std::string_view input) {
  const fs::path scratch = fresh_folder();
  const fs::path folder = scratch / "in";
  create_directory(folder);
  graph::convert_options options{.progress = false};
  for (std::size_t start = input.find(file_mark); start != std::string_view::npos;) {
    const std::size_t end = input.find(file_mark, start + 1);
    std::string_view file = input.substr(start, end - start).substr(file_mark.size());
    const std::string name{file.substr(0, file.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._"))};
    file.remove_prefix(std::min(file.size(), name.size() + 1));
    write_file(name == "nodes" ? options.nodes = scratch / name : folder / name, file);
    start = end;
  }
  graph::convert(folder, scratch / "out", options);
  graph::info(scratch / "out", {.check = true});
}

std::string bundle_of(const fs::path& folder) {
  std::string all;
  for (const fs::directory_entry& each : fs::directory_iterator{folder})
    all += std::string{file_mark} + each.path().filename().string() + '\n' + read_file(each);
  return all;
}

std::vector<std::string> example_inputs() {
  std::vector<std::string> all{
      "\n@@@edges.txt\n# from "
      "to\nsource\ttarget\tweight\na\tb\t0.5\nb\ta\t2\n@@@nodes\nid,x,label\na,1,u\nb,2,v\n",
      "\n@@@graph.csv\n0,-1,0,1,float32,2,1,2\n0,0,1,0.5,int32,1/1,0,7\n1,-1,1,1,binary,1,text\n"};
  const char* const data = std::getenv("TROUPE_TEST_DATA");
  const fs::path theirs = fs::path{data ? data : ""} / "deepgnn";
  for (const char* each : {"basic/edgelist-p1", "temporal/json-p2"}) {
    if (exists(theirs / each)) all.push_back(bundle_of(theirs / each));
  }
  for (const std::string each : {"graph.json", "graph.tsv"}) {
    if (exists(theirs / "basic" / each))
      all.push_back(std::string{file_mark} + each + '\n' + read_file(theirs / "basic" / each));
  }
  return all;
}

/// A changed file would only ever fail its checksum. So after `M` or `B`, the input is the header of a
/// manifest or a bucket, and gets the right one.
void open_graph_file(std::string_view input) {
  const fs::path folder = fresh_folder();
  const fs::path path = folder / manifest_file_name;
  if (!input.starts_with('M') && !input.starts_with('B')) {
    write_file(path, input);
    return void(summarize(read_manifest(folder)));
  }
  file_writer sealed{path};
  sealed.append(std::vector<std::byte>(4096));
  const fingerprint identity = sealed.finish(detail::bytes_of(input.substr(1)));
  if (input.starts_with('M')) {
    summarize(read_manifest(folder));
  } else {
    const bucket opened{{path}, identity};
  }
}

std::vector<std::string> example_files() {
  const fs::path scratch = fresh_folder();
  write_file(scratch / "graph.csv", "0,-1,0,1,float32,2,1,2\n0,0,0,0.5,int32,1,7\n");
  graph::convert(scratch / "graph.csv", scratch / "out", {.progress = false});
  const auto header_of = [&](const fs::path& name) {
    const mapped_file file{{scratch / "out" / name}};
    return std::string{reinterpret_cast<const char*>(file.header().data()), file.header().size()};
  };
  const std::size_t buckets = read_manifest(scratch / "out").bucket_count();
  return {read_file(scratch / "out" / manifest_file_name), 'M' + header_of(manifest_file_name),
          'B' + header_of(bucket_file_name(bucket_of(0, buckets)))};
}

}  // namespace

const target graph_text{convert_files, example_inputs};
const target graph_files{open_graph_file, example_files};

}  // namespace troupe::fuzz
