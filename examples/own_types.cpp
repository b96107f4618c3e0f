// A job on log files with the types that such a program has anyway: paths, times, a class with private
// members, a pointer and an exception. None needs a codec.

#include <filesystem>
#include <iostream>
#include <troupe/runtime.hpp>

struct bad_line : std::runtime_error {
  bad_line(std::filesystem::path in, int number)
      : runtime_error{"a line has no level"}, file{std::move(in)}, line{number} {}

  std::filesystem::path file;
  int line;
  TROUPE_FIELDS(file, line);
};

class level_counts {
public:
  void add(bool is_error) { ++counts_[is_error ? 1 : 0]; }
  int errors() const { return counts_[1]; }

private:
  int counts_[2]{};
  TROUPE_FIELDS(counts_);
};

struct summary {
  std::chrono::sys_seconds read_at;
  std::unique_ptr<level_counts> levels;
};

/// A large `text` is read where it lies in the store.
summary summarise(const std::filesystem::path& file, std::string_view text, std::chrono::sys_seconds now) {
  summary made{now, std::make_unique<level_counts>()};
  for (int line = 1; !text.empty(); ++line, text.remove_prefix(text.find('\n') + 1)) {
    if (!text.starts_with("INFO") && !text.starts_with("ERROR")) throw bad_line{file, line};
    made.levels->add(text.starts_with("ERROR"));
  }
  return made;
}

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);
  troupe::register_exception<bad_line>();
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());

  const summary good = troupe::task<summarise>().remote("a.log", "INFO up\nERROR down\n", now).get();
  std::cout << good.levels->errors() << " error\n";
  try {
    troupe::task<summarise>().remote("b.log", "INFO up\n???\n", now).get();
  } catch (const bad_line& bad) {
    std::cout << bad.file.string() << ':' << bad.line << ": " << bad.what() << '\n';
    return good.levels->errors() == 1 && good.read_at == now && bad.line == 2 ? 0 : 1;
  }
  return 1;
}
