// A replica's end of the parts that it exchanges with ingresses. A debugger talks to its program in the same
// way.

#include <sys/eventfd.h>

#include <mutex>

#include "actors/messages/exchanges.hpp"
#include "base/system.hpp"
#include "bindings.hpp"
#include "values.hpp"
#include "worker/loop_client.hpp"
#include "worker/service_client.hpp"

namespace troupe::python {
namespace {

using namespace detail;

/// Parts arrive under the session's lock, where Python cannot run. So they wait here for the event loop.
class exchange_port {
public:
  /// A debugger's exchanges have the highest number, and a port of their own.
  explicit exchange_port(bool is_for_debugger) {
    const std::function<bool(const frame&, const std::vector<object>&)> take =
        [is_for_debugger, inbox = inbox_](const frame& in, const std::vector<object>& objects) {
          if (in.kind == detail::kind_of<gone>) inbox->add(in.from, std::nullopt);
          if (in.kind != detail::kind_of<exchange_part>) return false;
          auto part = unpack<exchange_part>(in, objects);
          if ((part.exchange == UINT64_MAX) != is_for_debugger) return false;
          inbox->add(in.from, std::move(part));
          return true;
        };
    loop_client{}.subscribe(take);
  }

  int fileno() const { return inbox_->bell.get(); }

  /// Pairs of an ingress and its part, or none if it has gone.
  nb::object take() const {
    std::unique_lock lock{inbox_->mutex};
    eventfd_t ignored = 0;
    ::eventfd_read(fileno(), &ignored);
    const auto parts = std::exchange(inbox_->parts, {});
    lock.unlock();
    return to_python(parts);
  }

  void send(std::uint64_t ingress, nb::handle fields) const {
    const auto part = from_python<exchange_part>(fields);
    const endpoint to = codec<endpoint>::decode(ingress);
    const without_gil released;
    current_process()->with_caller([&](caller& calls) {
      if (part.kind == part_kind::head) calls.objects().watch(to);
      calls.objects().send(to, part);
    });
  }

private:
  struct arrivals {
    void add(endpoint from, std::optional<exchange_part> part) {
      const std::scoped_lock lock{mutex};
      if (parts.empty()) ::eventfd_write(bell.get(), 1);
      parts.emplace_back(from, std::move(part));
    }

    descriptor bell{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    std::mutex mutex;
    std::vector<std::pair<endpoint, std::optional<exchange_part>>> parts;
  };

  std::shared_ptr<arrivals> inbox_ = std::make_shared<arrivals>();
};

}  // namespace

void bind_exchanges(nb::module_& core) {
  nb::class_<exchange_port> ports{core, "ExchangePort"};
  ports.def(nb::init<bool>())
      .def("fileno", &exchange_port::fileno)
      .def("take", &exchange_port::take)
      .def("send", &exchange_port::send);
  ports.attr("part_bytes_max") = part_bytes_max;
  ports.attr("window_bytes") = exchange_window_bytes;
  ports.attr("empty_weight") = weight_of({});
}

}  // namespace troupe::python
