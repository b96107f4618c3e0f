#pragma once

#include <map>
#include <memory>

#include "names/recovery_manager.hpp"

namespace troupe::detail {

/// Maps names to their holders. A name does not keep its holder alive.
class registry final : public service {
public:
  explicit registry(outbox& out) : out_{out} {}
  /// The head's registry, whose names survive a restart. `folder` keeps the programs of recovery specs.
  registry(outbox& out, const std::filesystem::path& database, const std::filesystem::path& folder);

  void receive(const frame& in) override;

  void on(endpoint from, const name_swapped& message);
  void on(endpoint from, const entry_swapped& message);
  void on(endpoint from, const state_stored& message);
  void on(endpoint from, const state_wanted& message);
  void on(endpoint from, const state_holder_wanted& message);
  void on(endpoint from, const states_changed& message);
  void on(endpoint from, const names_cleared& message);
  void on(endpoint from, const gone& message);

private:
  name_holder holder_of(const scoped_name& name) const;
  /// Throws `input_error` if a durable actor of another class has left its state under the name.
  void require_same_class(const scoped_name& name, const name_holder& claim);
  void store(const scoped_name& name, const name_holder& holder);
  void note_state_holder(const scoped_name& name);

  outbox& out_;
  std::map<scoped_name, name_holder> names_;
  std::map<std::string, registry_entry> entries_;
  std::unique_ptr<database> database_;
  std::unique_ptr<recovery_manager> recoveries_;
};

}  // namespace troupe::detail
