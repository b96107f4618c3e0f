#include "binding/work.hpp"

#include "troupe/detail/job.hpp"

namespace troupe::detail::dag {

object lazy_actor::started(function_ref<std::vector<argument>()> arguments, const std::string& application) {
  const std::scoped_lock lock{mutex_};
  if (const std::uint64_t session = session_id(); !actor_ || session_ != session) {
    actor_spec spec = spec_;
    spec.arguments = arguments();
    spec.application = application;
    actor_ = start_actor(std::move(spec));
    session_ = session;
  }
  return actor_;
}

const work& work_of(const vertex& flat) {
  return *std::any_cast<const std::shared_ptr<const work>&>(flat.payload);
}

void set_work(vertex& flat, work job) {
  flat.payload = std::make_shared<const work>(std::move(job));
}

}  // namespace troupe::detail::dag
