#include "code.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "base/values/placeholder.hpp"
#include "bindings.hpp"
#include "errors.hpp"
#include "troupe/detail/job.hpp"
#include "worker/cache_client.hpp"

namespace troupe::python {
namespace {

using namespace detail;

constexpr std::size_t loaded_max = 256;
constexpr std::size_t carried_bytes_max = 8192;

constexpr double sweeping_seconds = 1;

/// Guarded by the GIL, which loading and dropping may release. Code that may hold refs, actors or store
/// memory is cached only while it is in use.
class code_cache {
public:
  std::shared_ptr<const loaded_code> load(std::string_view name, const list_reader& parts, bool may_hold) {
    const auto key = read_value<std::uint64_t>(parts[1]);
    if (const auto found = loaded_.find(key); found != loaded_.end()) {
      found->second.was_used = true;
      return found->second.code;
    }
    // From now on this process knows the name behind the call's id.
    function_called(name);
    imported("troupe._environments", "prepare")();
    nb::object callable = read_object(parts[3]);
    const bool is_async = nb::cast<bool>(imported("troupe._workers", "is_async")(callable));
    auto made = std::make_shared<const loaded_code>(
        loaded_code{std::move(callable), std::string{name}, read_value<code_role>(parts[2]), is_async});
    if (loaded_.emplace(key, entry{made, may_hold}).second) order_.push_back(key);
    if (may_hold) sweep_later();
    if (order_.size() > loaded_max) {
      const auto oldest = loaded_.extract(order_.front());
      order_.pop_front();
    }
    return made;
  }

private:
  struct entry {
    std::shared_ptr<const loaded_code> code;
    bool may_hold = false;
    bool was_used = true;  ///< Since the last sweep.
  };

  void sweep_later() {
    if (!std::exchange(will_sweep_, true))
      imported("troupe._workers", "later")(sweeping_seconds, nb::cpp_function([this] { sweep(); }));
  }

  void sweep() {
    std::vector<entry> unused;
    std::erase_if(order_, [&](std::uint64_t key) {
      entry& each = loaded_.at(key);
      if (!each.may_hold || std::exchange(each.was_used, false)) return false;
      unused.push_back(std::move(loaded_.extract(key).mapped()));
      return true;
    });
    will_sweep_ = false;
    if (std::ranges::any_of(loaded_, [](const auto& each) { return each.second.may_hold; })) sweep_later();
    if (unused.empty()) return;
    unused.clear();
    // A function and its globals refer to each other.
    imported("gc", "collect")();
  }

  bool will_sweep_ = false;
  std::unordered_map<std::uint64_t, entry> loaded_;
  std::deque<std::uint64_t> order_;
};

digest digest_of_object(const reader& in) {
  return nb::cast<std::string>(
      imported("troupe._digests", "digest_of")(nb::cpp_function([&] { return read_object(in); })));
}

/// Code is unpickled afresh for this, since the copy that runs may have changed its globals.
digest digest_of_opaque(const value& whole) try {
  static auto* const known = new std::unordered_map<std::uint64_t, digest>;
  const gil_lock gil;
  digest found;
  decode_as_written(whole, [&](const reader& in) {
    const list_reader parts = in.opaque();
    const auto form = read_value<opaque_form>(parts[0]);
    if (form == opaque_form::context) return void(found = "context");
    if (form != opaque_form::code)
      return void(found = digest_of_object(form == opaque_form::keywords ? parts[1] : in));
    const auto key = read_value<std::uint64_t>(parts[1]);
    if (const auto earlier = known->find(key); earlier != known->end()) return void(found = earlier->second);
    found = digest_of_object(parts[3]);
    if (known->size() > loaded_max) known->clear();
    known->emplace(key, found);
  });
  return found;
} catch (const nb::python_error& thrown) {
  const gil_lock gil;
  throw_as_failure(thrown.value(), "the hash of a cached task's argument");
}

}  // namespace

code::code(nb::handle callable, const std::string& name, std::uint64_t key, code_role role)
    : id_{function_called(name)} {
  const pickled whole{callable, name};
  encoded_ = encode_with(
      [&](writer out) {
        list_writer parts = out.opaque(name, 4);
        write_each(parts, opaque_form::code, key, role);
        whole.write(parts[3]);
      },
      large_values::on_heap);
}

const value& code::shared() {
  if (encoded_.size <= carried_bytes_max) return encoded_;
  if (const std::uint64_t session = session_id(); stored_in_session_ != session) {
    stored_ = [&] {
      const without_gil released;
      return shareable(encoded_, carried_bytes_max);
    }();
    stored_in_session_ = session;
  }
  return stored_;
}

bool call_trailer::take(const reader& in, const value& whole) {
  static auto* const cache = new code_cache;
  if (in.kind() != value_kind::opaque) return false;
  const list_reader parts = in.opaque();
  const auto form = read_value<opaque_form>(parts[0]);
  if (form == opaque_form::code)
    function = cache->load(in.description(), parts, whole.size > carried_bytes_max || !whole.refs.empty());
  if (form == opaque_form::keywords) keywords = read_object(parts[1]);
  if (form == opaque_form::context) context = read_object(parts[1]);
  return form != opaque_form::pickle;
}

value encode_keywords(const nb::dict& kwargs) {
  return encode_with(
      [&](writer out) {
        list_writer parts = out.opaque("keyword arguments", 2);
        write_value(parts[0], opaque_form::keywords);
        list_writer names = parts[1].tuple(kwargs.size());
        for (std::size_t index = 0; const auto& [name, given] : kwargs)
          names[index++].text(nb::cast<std::string_view>(name));
      },
      large_values::on_heap);
}

value encode_context(nb::handle context) {
  const pickled whole{context, "an option"};
  return encode_with(
      [&](writer out) {
        list_writer parts = out.opaque("options", 2);
        write_value(parts[0], opaque_form::context);
        whole.write(parts[1]);
      },
      large_values::on_heap);
}

void bind_code(nb::module_& core) {
  set_opaque_digester(digest_of_opaque);
  nb::enum_<code_role>(core, "Role")
      .value("FUNCTION", code_role::function)
      .value("CONSTRUCTOR", code_role::constructor)
      .value("ON_INSTANCE", code_role::on_instance);
  nb::class_<code>(core, "Code").def(nb::init<nb::handle, const std::string&, std::uint64_t, code_role>());
}

}  // namespace troupe::python
