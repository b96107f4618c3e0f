#include "passes/fused_call.hpp"

#include "troupe/detail/execution_plan.hpp"
#include "troupe/task.hpp"

namespace troupe::detail::dag {
namespace {

value run_parts(const invocation& call) {
  const auto parts = decode<std::vector<fused_part>>(call.arguments[parts_position]);
  value result = call.arguments[previous_result_position];
  std::vector<value> arguments;
  for (auto index = decode<std::uint32_t>(call.arguments[fused_stage_sink::first_fused_stage_position]);
       index < parts.size(); ++index) {
    if (is_cancelled()) throw cancelled_error{"the call was cancelled"};
    const fused_part& part = parts[index];
    const bool has_more = index + 1 < parts.size();
    // A caller that has gone on to the next part could not run this one again if its graph failed.
    returned_graph* const continuation = has_more && part.retries_exceptions ? nullptr : call.continuation;
    for (const std::uint32_t position : part.arguments) {
      arguments.push_back(position == previous_result_position ? result : call.arguments[position]);
    }
    call.fused_stages->start_fused_stage(part.function);
    result = function_to_run(part.function)
                 .invoke({.arguments = arguments, .instance = call.instance, .continuation = continuation});
    arguments.clear();
    const bool has_returned_graph = call.continuation && *call.continuation;
    call.fused_stages->finish_fused_stage(index, result, !part.pure && has_more && !has_returned_graph);
    if (!has_returned_graph) continue;
    if (has_more) call.continuation->resumed_stage = index + 1;
    break;
  }
  return result;
}

}  // namespace

const function_id fused_function = register_function("fused", &run_parts);

}  // namespace troupe::detail::dag
