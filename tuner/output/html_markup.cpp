#include "output/html_markup.hpp"

#include <algorithm>
#include <cmath>

#include "output/table.hpp"

namespace autotune::page {
namespace {

constexpr const char* dash = "–";

std::string_view class_of(char alignment) {
  if (alignment == 'r') return "number";
  return alignment == 'w' ? "wraps" : "text";
}

}  // namespace

Html::Html(std::string_view text) {
  for (const char c : printable(text)) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos) {
      source_ += c;
    } else {
      source_ += fmt::format("&#{};", static_cast<int>(c));
    }
  }
}

Html table(std::string_view alignment, const std::vector<Cells>& rows) {
  Html body;
  for (const Cells& cells : rows) {
    const char* const tag = body.empty() ? "th" : "td";
    Html row;
    for (std::size_t i = 0; i < cells.size(); ++i)
      row += html("<{0} class=\"{1}\">{2}</{0}>", tag, class_of(alignment.at(i)), cells[i]);
    body += html("<tr>{}</tr>\n", row);
  }
  return html("<div class=\"scrolls\"><table>\n{}</table></div>\n", body);
}

Html tile(const Html& label, const Html& value, const Html& detail) {
  return html("<div class=\"tile\"><span>{}</span><b>{}</b><span>{}</span></div>\n", label, value, detail);
}

Html meter(double fraction, const Html& label) {
  return html(R"(<span class="meter"><span>{}</span><i><i style="width:{:.0f}%"></i></i></span>)", label,
              std::isfinite(fraction) ? 100 * std::clamp(fraction, 0.0, 1.0) : 0);
}

Html badge(std::string_view kind, std::string_view text) {
  return html("<span class=\"badge {}\">{}</span>", kind, text);
}

Html remark(const Html& text) { return html("<p class=\"remark\">{}</p>\n", text); }

std::string shortened(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && (static_cast<unsigned char>(text[bytes]) & 0xc0U) == 0x80U) --bytes;
  return fmt::format("{}…", text.substr(0, bytes));
}

std::string time_text(double time_us) {
  if (!std::isfinite(time_us)) return dash;
  std::string text = format_time(time_us);
  return text.ends_with("us") ? text.replace(text.size() - 2, 1, "µ") : text;
}

std::string speed_up_text(double ratio) {
  return std::isfinite(ratio) ? fmt::format("{:.{}f}×", ratio, ratio < 10 ? 2 : 1) : dash;
}

std::string percent_text(double fraction, int decimals) {
  return std::isfinite(fraction) ? format_percent(fraction, decimals) : dash;
}

std::string count_text(double count) {
  if (!std::isfinite(count)) return dash;
  std::string text = fmt::format("{:.0f}", count);
  for (std::size_t end = text.size(); end > (count < 0 ? 4U : 3U); end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string count_text(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count_text(static_cast<double>(count)), noun, count == 1 ? "" : "s");
}

std::string config_text(const KernelConfig& config) {
  std::string text;
  for (const char c : shortened(to_string(config), 200)) {
    if (text.ends_with(',') && c != ' ') text += ' ';
    text += c;
  }
  return text;
}

std::string brief_text(std::int64_t count) {
  std::string suffix;
  for (const char unit : {'K', 'M', 'G'}) {
    if (count == 0 || count % 1024 != 0) break;
    count /= 1024;
    suffix = unit;
  }
  return std::to_string(count) + suffix;
}

std::string size_text(const Values& size) {
  if (size.size() == 1) return brief_text(size.front().value);
  std::string text;
  for (const NamedValue& variable : size)
    text += fmt::format("{}{}", text.empty() ? "" : "×", variable.value);
  return text;
}

std::string variables_text(const Values& size) {
  std::string text;
  for (const NamedValue& variable : size)
    text += fmt::format("{}{}", text.empty() ? "" : " × ", variable.name);
  return text;
}

}  // namespace autotune::page
