#include "output/csv_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "output/table.hpp"

namespace autotune {
namespace {

bool starts_formula(std::string_view text) {
  // Spreadsheets in East Asian locales also take the full-width signs.
  constexpr std::array<std::string_view, 8> signs{"=", "+", "-", "@", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"};
  return std::ranges::any_of(signs, [&](std::string_view sign) { return text.starts_with(sign); });
}

}  // namespace

// A spreadsheet that splits at semicolons or tabs misreads our quotes, and starts a cell after each of those
// and after each line break. So a formula's sign is escaped in all these places, and not only at the start.
Cell Cell::text(std::string_view text) {
  if (text.empty()) return {};
  const std::string plain = printable(text);
  std::string encoded = "\"";
  bool may_start_cell = true;
  for (std::size_t i = 0; i < plain.size(); ++i) {
    const char c = plain[i];
    if (may_start_cell && starts_formula(std::string_view(plain).substr(i))) encoded += '\'';
    encoded.append(c == '"' ? 2 : 1, c);
    may_start_cell =
        c == ';' || c == '\t' || c == '\n' || (may_start_cell && (c == ' ' || c == '"' || c == '\r'));
  }
  return Cell(encoded + '"');
}

Cell Cell::number(double value) { return std::isfinite(value) ? Cell(fmt::format("{}", value)) : Cell(); }

CsvTable::CsvTable(const std::vector<std::string>& columns) {
  for (const std::string& column : columns) place_of(column);
}

std::size_t CsvTable::place_of(const std::string& column) {
  const auto [found, is_new] = places_.try_emplace(column, header_.size());
  if (is_new) header_.push_back(Cell::text(column));
  return found->second;
}

void CsvTable::set(const std::string& column, Cell cell) {
  const std::size_t place = place_of(column);
  std::vector<Cell>& row = rows_.back();
  row.resize(header_.size());
  row[place] = std::move(cell);
}

std::string CsvTable::csv() const {
  std::string text;
  const auto append = [&](const std::vector<Cell>& row) {
    for (std::size_t i = 0; i < header_.size(); ++i) {
      if (i > 0) text += ',';
      if (i < row.size()) text += row[i].encoded();
    }
    text += "\r\n";
  };
  append(header_);
  for (const std::vector<Cell>& row : rows_) append(row);
  return text;
}

}  // namespace autotune
