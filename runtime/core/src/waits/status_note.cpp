#include "core/waits/status_note.hpp"

#include <mutex>

namespace troupe::detail {
namespace {

struct note_list {
  std::mutex mutex;
  std::list<status_note::writer> writers;
};

note_list& notes() {
  static auto* const only = new note_list;
  return *only;
}

}  // namespace

status_note::status_note(writer write) {
  const std::lock_guard lock{notes().mutex};
  place_ = notes().writers.insert(notes().writers.end(), std::move(write));
}

status_note::~status_note() {
  const std::lock_guard lock{notes().mutex};
  notes().writers.erase(place_);
}

std::vector<std::string> status_note::all() {
  std::vector<std::string> sentences;
  const std::lock_guard lock{notes().mutex};
  for (const writer& write : notes().writers) {
    if (std::string sentence = write(); !sentence.empty()) sentences.push_back(std::move(sentence));
  }
  return sentences;
}

}  // namespace troupe::detail
