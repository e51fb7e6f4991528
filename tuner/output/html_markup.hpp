// HTML that is safe by type: markup comes only from string literals, and every other string is escaped.
#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/trial.hpp"

namespace autotune::page {

class Html {
  template <class T>
  using Safe = std::conditional_t<std::is_arithmetic_v<T>, T, std::string>;

 public:
  Html() = default;
  /// Escapes the text, for an element or for a quoted attribute.
  Html(std::string_view text);                                     // NOLINT(google-explicit-constructor)
  Html(const std::string& text) : Html(std::string_view(text)) {}  // NOLINT(google-explicit-constructor)
  Html(const char* text) : Html(std::string_view(text)) {}         // NOLINT(google-explicit-constructor)

  template <class... Args>
  using Format = fmt::format_string<Safe<Args>...>;

  template <class... Args>
  friend Html html(Format<Args...> markup, const Args&... args);

  Html& operator+=(const Html& more) {
    source_ += more.source_;
    return *this;
  }
  friend Html operator+(Html first, const Html& second) { return std::move(first += second); }

  [[nodiscard]] bool empty() const { return source_.empty(); }
  [[nodiscard]] const std::string& source() const { return source_; }

 private:
  template <class T>
  static Safe<T> safe(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      return value;
    } else {
      return Html(value).source_;
    }
  }

  std::string source_;
};

/// Formats as fmt::format does, and escapes each argument that is not Html.
template <class... Args>
Html html(Html::Format<Args...> markup, const Args&... args) {
  Html result;
  result.source_ = fmt::format(markup, Html::safe(args)...);
  return result;
}

using Cells = std::vector<Html>;

/// The first row is the header. `alignment` has a letter for each column: 'l', 'r', or 'w' to wrap.
Html table(std::string_view alignment, const std::vector<Cells>& rows);
Html tile(const Html& label, const Html& value, const Html& detail);
/// A bar that fills `fraction` of its track, and a label.
Html meter(double fraction, const Html& label);
Html badge(std::string_view kind, std::string_view text);
Html remark(const Html& text);

/// Cuts the text to about `bytes`, never inside a UTF-8 character.
std::string shortened(std::string_view text, std::size_t bytes);

// Each of these gives a dash for a value that is not finite.
std::string time_text(double time_us);
std::string speed_up_text(double ratio);
std::string percent_text(double fraction, int decimals = 0);
/// Returns text such as "12,345".
std::string count_text(double count);
/// Returns text such as "3 configs".
std::string count_text(std::size_t count, std::string_view noun);

/// Puts a space after every comma, so that a line can break there.
std::string config_text(const KernelConfig& config);

/// Returns "16M" for 2^24, as --size takes it. Only exact multiples are shortened.
std::string brief_text(std::int64_t count);
/// Returns text such as "16M" or "1920×1080".
std::string size_text(const Values& size);
/// Returns text such as "n" or "width × height".
std::string variables_text(const Values& size);

}  // namespace autotune::page
