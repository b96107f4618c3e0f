// Makes the mistake that its argument names, and prints the error.

#include <iostream>
#include <map>
#include <troupe/dag.hpp>

namespace {

int one() {
  return 1;
}

int same(int number) {
  return number;
}

/// It never gets its value.
troupe::ref<int> ref_of_an_ended_cluster(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);
  return troupe::task<one>({.resources = {{"absent", 1}}, .wait_for_nodes = true}).remote();
}

const std::map<std::string, void (*)(int, char**)> mistakes{
    {"no_init", [](int, char**) { troupe::task<one>().remote().get(); }},
    {"ref_after_shutdown", [](int argc, char** argv) { ref_of_an_ended_cluster(argc, argv).get(); }},
    {"ref_of_an_earlier_cluster",
     [](int argc, char** argv) {
       const troupe::ref<int> stale = ref_of_an_ended_cluster(argc, argv);
       const auto cluster = troupe::init(argc, argv);
       troupe::task<same>().remote(stale).get();
     }},
    {"misspelt_pass",
     [](int argc, char** argv) {
       const auto cluster = troupe::init(argc, argv);
       troupe::optimize(troupe::task<one>().bind(), {.disable = {"fold_constant"}}).execute().get();
     }},
};

}  // namespace

int main(int argc, char** argv) try {
  mistakes.at(argv[argc - 1])(argc, argv);
} catch (const troupe::error& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
