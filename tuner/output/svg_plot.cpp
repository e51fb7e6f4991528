#include "output/svg_plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

namespace autotune::page {
namespace {

constexpr double top = 8;
constexpr double right = Plot::width - 14;
constexpr double bottom = Plot::height - 40;

struct Look {
  std::string_view name;
  std::string_view outline;  // a path that starts from the centre
};

constexpr std::array<Look, 5> looks{{{"best", "m0 -7.5l7.5 7.5l-7.5 7.5l-7.5 -7.5z"},
                                     {"baseline", "m-4 -4h8v8h-8z"},
                                     {"suggested", "m0 -5.5l5 9h-10z"},
                                     {"curve", "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0 -6 0"},

                                     {"limit", "m-7 -1h5v2h-5zm9 0h5v2h-5z"}}};

const Look& look_of(Role role) { return looks.at(static_cast<std::size_t>(role)); }

Html tooltip(std::string_view tip) {
  return tip.empty() ? Html() : html("<title>{}</title>", shortened(tip, 240));
}

}  // namespace

std::string_view class_of(Role role) { return look_of(role).name; }

Html symbol(Role role) {
  return html(R"(<svg class="symbol" viewBox="-8 -8 16 16"><path class="mark {}" d="M0 0{}"/></svg>)",
              class_of(role), look_of(role).outline);
}

Plot::Plot(Axis x, Axis y, double left) : x_(std::move(x)), y_(std::move(y)), left_(left) {}

Xy Plot::place(Xy value) const {
  return {std::lerp(left_, right, x_.fraction(value.x)), std::lerp(bottom, top, y_.fraction(value.y))};
}

std::vector<Xy> Plot::distinct_places(const std::vector<Xy>& values, double spacing) const {
  std::set<std::pair<long, long>> taken;
  std::vector<Xy> places;
  for (const Xy value : values) {
    const Xy at = place(value);
    if (taken.emplace(std::lround(at.x / spacing), std::lround(at.y / spacing)).second) places.push_back(at);
  }
  return places;
}

void Plot::dots(const std::vector<Xy>& values) {
  std::string path;
  for (const Xy at : distinct_places(values, 3)) path += fmt::format("M{:.0f} {:.0f}h0", at.x, at.y);
  if (!path.empty()) marks_ += html("<path class=\"dots\" d=\"{}\"/>\n", path);
}

void Plot::line(const std::vector<Xy>& values, Role role) {
  std::string path;
  for (const Xy at : distinct_places(values, 1))
    path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', at.x, at.y);
  if (!path.empty()) marks_ += html("<path class=\"line {}\" d=\"{}\"/>\n", class_of(role), path);
}

void Plot::mark(Xy value, Role role, std::string_view tip) {
  const Xy at = place(value);
  marks_ += html("<path class=\"mark {}\" d=\"M{:.1f} {:.1f}{}\">{}</path>\n", class_of(role), at.x, at.y,
                 look_of(role).outline, tooltip(tip));
}

void Plot::box(Xy from, Xy to, std::string_view kind, std::string_view tip) {
  const Xy a = place(from);
  const Xy b = place(to);
  marks_ += html(
      "<rect class=\"{}\" x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\">{}</rect>\n", kind,
      std::min(a.x, b.x), std::min(a.y, b.y), std::abs(a.x - b.x), std::abs(a.y - b.y), tooltip(tip));
}

void Plot::label(Xy value, Xy offset, std::string_view kind, std::string_view text) {
  const Xy at = place(value);
  marks_ += html("<text class=\"{}\" x=\"{:.1f}\" y=\"{:.1f}\">{}</text>\n", kind, at.x + offset.x,
                 at.y + offset.y, text);
}

void Plot::explain(Role role, std::string_view meaning) {
  legend_ += html("<span>{}{}</span>", symbol(role), meaning);
}

Html Plot::axes() const {
  std::string grid;
  Html labels;
  for (const auto& [value, text] : x_.ticks) {
    const double x = place({value, 0}).x;
    grid += fmt::format("M{:.1f} {}V{}", x, top, bottom);
    labels += html(R"(<text x="{:.1f}" y="{}">{}</text>)", x, bottom + 16, text);
  }
  for (const auto& [value, text] : y_.ticks) {
    const double y = place({0, value}).y;
    grid += fmt::format("M{} {:.1f}H{}", left_, y, right);
    labels += html(R"(<text class="end" x="{}" y="{:.1f}">{}</text>)", left_ - 6, y + 4, text);
  }
  return html(R"svg(<path class="grid" d="{}"/><path class="frame" d="M{} {}V{}H{}"/>{}
<text class="title" x="{}" y="{}">{}</text><text class="title" transform="translate(11 {}) rotate(-90)">{}</text>
)svg",
              has_grid ? grid : "", left_, top, bottom, right, labels, (left_ + right) / 2, height - 5,
              shortened(x_.title, 56), (top + bottom) / 2, shortened(y_.title, 34));
}

Html Plot::figure(std::string_view title, const Html& caption) const {
  return html(R"(<figure><h4>{0}</h4>
<svg class="plot" viewBox="0 0 {1} {2}" role="img" aria-label="{0}">
{3}{4}</svg>
<figcaption><div class="legend">{5}</div>{6}</figcaption></figure>
)",
              title, width, height, axes(), marks_, legend_, caption);
}

}  // namespace autotune::page
