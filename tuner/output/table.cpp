#include "output/table.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace autotune {

std::string format_table(std::string_view alignment, const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths.at(i), row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      if (widths[i] > 0) line += "  " + (alignment[i] == 'r' ? padding + row[i] : row[i] + padding);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string format_time(double time_us) {
  if (time_us >= 1e6) return fmt::format("{:.2f} s", time_us / 1e6);
  if (time_us >= 1e4) return fmt::format("{:.1f} ms", time_us / 1e3);
  return fmt::format("{:.{}f} us", time_us, time_us < 100 ? 2 : 1);
}

std::string format_percent(double fraction, int decimals) {
  return fmt::format("{:.{}f}%", 100 * fraction, decimals);
}

std::string printable(std::string_view text) {
  std::string result(text);
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto c = static_cast<unsigned char>(text[i]);
    const bool is_layout = c == '\n' || c == '\t' || text.substr(i, 2) == "\r\n";
    if ((c < ' ' && !is_layout) || c == 127) result[i] = '?';
  }
  return result;
}

}  // namespace autotune
