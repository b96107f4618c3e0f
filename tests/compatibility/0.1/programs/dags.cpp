#include <filesystem>

#include "parts.hpp"

namespace {

int combine(int a, int b, int bias) {
  return a + b + bias;
}

troupe::http_response greet(const troupe::http_request& request) {
  return {.status = 200, .body = request.method + request.path + request.body, .headers = {}};
}

void use_passes() {
  const auto [x] = troupe::inputs<int>();
  const auto three = troupe::task<add>({.pure = true}).bind(troupe::constant(1), 2).name("three");
  const auto root = troupe::task<add>().bind(troupe::task<add>().bind(x, 0), three);
  const troupe::pass drop_zeros{
      "drop_zeros", [](const troupe::pass_node& call) -> troupe::any_node {
        if (call.argument_count() == 2 && call.calls<add>() && call.value<int>(1) == 0)
          return call.argument<int>(0);
        return {};
      }};
  const troupe::optimize_scope scope{{.disable = {"place"}}};
  const troupe::plan plan =
      troupe::optimize(root, {.disable = {"fuse", "merge_duplicates", "prune"}, .passes = {drop_zeros}});
  expect(plan.execute(4).get() == 7 && plan.check(4).agrees() && !troupe::passes_in_force().passes.empty());
  expect(plan.report()["drop_zeros"].status == troupe::pass_status::ran);
  expect(plan.report()["fold_constants"].added == words{"three"} &&
         plan.report()["place"].disabled_by == "scope");

  expect(troupe::to_dot(plan, {.stage = "fold_constants",
                               .diff = true,
                               .root = "",
                               .around = "three",
                               .depth = 2,
                               .expand = true})
             .starts_with("digraph"));
  troupe::save_drawing(root, "dag.svg");
  expect(std::filesystem::file_size("dag.svg") > 0);
}

void use_serving(const troupe::node<int>& root) {
  const auto [request] = troupe::inputs<troupe::http_request>();
  const troupe::application first = troupe::serve(
      {{"/sum", root}, {"/greet", troupe::deployment<greet>().bind(request)}}, {.route = "/v1",
                                                                                .name = "shop",
                                                                                .detached = false,
                                                                                .host = "127.0.0.1",
                                                                                .port = 0,
                                                                                .node = "",
                                                                                .every_node = false,
                                                                                .token = "",
                                                                                .tls_certificate = "",
                                                                                .tls_key = "",
                                                                                .timeout = 1min,
                                                                                .max_body_bytes = 1000,
                                                                                .start_timeout = 5min});
  expect(first.name() == "shop" && first.url().ends_with("/v1/sum") && first.urls("/healthz").size() == 1);
  expect(troupe::find_deployment<model>("shop", "m1").method<&model::forward>().remote(1).get() == 2);
  const troupe::application second = troupe::serve(root, {.name = "shop"});
  expect(second.version() == 2 && troupe::rollback("shop") == 1);
  troupe::undeploy("shop");
  second.wait();
}

}  // namespace

void use_dags(const words&) {
  const auto [x, y, bias] = troupe::inputs<int, int, int>("x", "y", "bias");
  const troupe::bound_actor<model> m1 = troupe::deployment<model>().bind(1).name("m1");
  const auto m2 = troupe::actor<model>().bind(2);
  const troupe::node<int> left = m1.method<&model::forward>().bind(x);
  const auto right = m2.method<&model::forward>().bind(y);
  const auto root = troupe::deployment<combine>().bind(left, right, troupe::named("bias", bias));
  expect(root.execute(1, 2, 3).get() == 9 && left.execute(1, 2, 3).get() == 2);
  expect(std::get<1>(troupe::outputs(left, right).execute(1, 2, 3)).get() == 4);
  expect(troupe::compile(root, {.max_in_flight = 4, .disable = {}, .passes = {}}).execute(1, 2, 3).get() ==
         9);
  use_passes();
  use_serving(root);
}
