// Prints one answer of an admin client, from inside a job that has a named actor.

#include <iostream>
#include <troupe/admin.hpp>
#include <troupe/troupe.hpp>

struct witness {
  int number() const { return 7; }
};

int main(int argc, char** argv) try {
  const auto cluster = troupe::init(argc, argv);
  const auto named = troupe::actor<witness>({.name = "seen"}).remote();
  named.method<&witness::number>().remote().get();

  const troupe::admin_client admin;
  const std::string question = argv[1];
  std::cout << (question == "metrics"    ? admin.metrics()
                : question == "explain"  ? admin.explain("seen")
                : question == "timeline" ? admin.timeline("last")
                                         : admin.list(question));
} catch (const troupe::input_error& refusal) {
  std::cerr << refusal.what() << '\n';
  return 2;
}
