#include "cli/output.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>

#include <algorithm>
#include "output/table.hpp"
#include "support/descriptor.hpp"
#include "support/errors.hpp"

namespace autotune::cli {
namespace {

std::atomic<bool> is_progress_in_lines = false;

bool write_to(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

}  // namespace

void show_progress_as_lines() { is_progress_in_lines = true; }

void show_progress(std::string_view text, std::size_t done, std::size_t planned) {
  if (is_progress_in_lines && !text.empty())
    write_to(stderr, fmt::format("progress {}/{} {}\n", done, planned, printable(text)));
  static std::atomic<bool> is_showing = false;
  winsize window{};
  if ((text.empty() && !is_showing) || ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0) return;
  is_showing = !text.empty();
  std::string line(text);
  if (done > 0)
    line += fmt::format(", {}{} configs", done, planned > 0 ? fmt::format(" of {}", planned) : "");
  line.resize(std::min<std::size_t>(line.size(), window.ws_col > 0 ? window.ws_col - 1U : 79U));
  write_to(stderr, fmt::format("\r\033[K{}", printable(line)));
}

void print(std::string_view text) {
  show_progress({});
  if (!write_to(stdout, printable(text))) throw BadInput("cannot write the results: {}", error_text());
}

void print_json(const Json& value) { print(format_json(value)); }

void note(std::string_view text) {
  show_progress({});
  write_to(stderr, printable(text) + '\n');
}

void warn(const std::string& text) { note("autotune: warning: " + text); }

}  // namespace autotune::cli
