#pragma once

#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace autotune {

/// A value encoded for a CSV file. Text is escaped so that no spreadsheet runs it as a formula.
class Cell {
 public:
  Cell() = default;
  static Cell text(std::string_view text);
  /// The cell is empty unless the value is finite.
  static Cell number(double value);
  static Cell number(std::integral auto value) { return Cell(std::to_string(value)); }

  [[nodiscard]] const std::string& encoded() const { return encoded_; }

 private:
  explicit Cell(std::string encoded) : encoded_(std::move(encoded)) {}

  std::string encoded_;
};

/// Rows that need not have the same columns. A cell that was never set is empty.
class CsvTable {
 public:
  /// `columns` are always present. Others follow, in the order in which they are first set.
  explicit CsvTable(const std::vector<std::string>& columns);

  void add_row() { rows_.emplace_back(); }
  /// Sets a cell of the last row.
  void set(const std::string& column, Cell cell);

  /// Returns the table with a header row, and CRLF after each row.
  [[nodiscard]] std::string csv() const;

 private:
  std::size_t place_of(const std::string& column);

  std::unordered_map<std::string, std::size_t> places_;
  std::vector<Cell> header_;
  std::vector<std::vector<Cell>> rows_;
};

}  // namespace autotune
