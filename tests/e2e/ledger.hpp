#pragma once

#include "troupe/actors.hpp"

/// Two different executables know this class. The one that creates it calls none of its methods.
struct ledger {
  int add(int amount) {
    return total += troupe::task<[](int n) { return n; }>().remote(amount).get();
  }
  int hidden() const { return total; }
  using exported = troupe::methods<&ledger::add>;

  int total = 0;
};
