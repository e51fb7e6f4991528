// A plot as inline SVG. It names each mark's role, and the style sheet gives the colours.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "output/html_markup.hpp"
#include "output/svg_axis.hpp"

namespace autotune::page {

struct Xy {
  double x = 0;
  double y = 0;
};

/// What a mark stands for. Each role has its own shape as well as its own colour.
enum class Role : std::uint8_t { best, baseline, suggested, curve, limit };

/// The role's class in the style sheet.
std::string_view class_of(Role role);
/// The role's shape, for a legend or a table.
Html symbol(Role role);

class Plot {
 public:
  static constexpr double width = 380;
  static constexpr double height = 240;

  /// `left` is the room for the labels of the y axis.
  Plot(Axis x, Axis y, double left = 50);

  /// Converts from the axes' values to the picture's units.
  [[nodiscard]] Xy place(Xy value) const;

  /// Dots that would cover each other are drawn once, so that the SVG's size is bounded.
  void dots(const std::vector<Xy>& values);
  void line(const std::vector<Xy>& values, Role role = Role::curve);
  void mark(Xy value, Role role, std::string_view tip);
  void box(Xy from, Xy to, std::string_view kind, std::string_view tip);
  /// `offset` is in the picture's units.
  void label(Xy value, Xy offset, std::string_view kind, std::string_view text);
  void explain(Role role, std::string_view meaning);
  void explain(const Html& legend) { legend_ += legend; }

  bool has_grid = true;

  [[nodiscard]] Html figure(std::string_view title, const Html& caption = {}) const;

 private:
  [[nodiscard]] std::vector<Xy> distinct_places(const std::vector<Xy>& values, double spacing) const;
  [[nodiscard]] Html axes() const;

  Axis x_;
  Axis y_;
  double left_;
  Html marks_;
  Html legend_;
};

}  // namespace autotune::page
