#pragma once

#include "base/machine/credentials.hpp"
#include "links/tunnel_end.hpp"

namespace troupe::detail {

struct attachments_tick {};

/// The head's ends of the programs that are attached through bridges. To its node, each is a local program.
class attachments final : public service {
public:
  attachments(outbox& out, std::function<credential_identity(node_id)> identity_at,
              std::filesystem::path credentials)
      : out_{out}, identity_at_{std::move(identity_at)}, credentials_{std::move(credentials)} {}

  void receive(const frame& in) override;
  void on(endpoint from, const attachment_wanted& message);
  void on(endpoint from, const attachment_awaited& message);
  void on(endpoint from, const tunnel_piece& message);
  void on(endpoint from, const gone& message);
  void on(endpoint from, const attachments_ended& message);
  void on(endpoint from, const attachments_tick& message);

private:
  struct attachment {
    endpoint program;
    std::unique_ptr<tunnel_end> end;
    endpoint bridge{};
    credential_identity holder{};
    object_id awaited_by{};
    deadline expires = never;
  };

  attachment connect(const std::string& owner) const;
  bool is_shut_out(const credential_identity& holder) const;
  void end_those_that_are_over();

  outbox& out_;
  std::function<credential_identity(node_id)> identity_at_;
  std::filesystem::path credentials_;
  std::map<std::string, attachment> by_token_;
  ticker<attachments_tick> tick_{out_, std::chrono::seconds{1}};
};

}  // namespace troupe::detail
