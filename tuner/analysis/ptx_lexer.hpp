#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace autotune::analysis {

/// Splits PTX into tokens, and skips white space and comments. A token is a quoted string, one punctuation
/// mark, or a word. A word includes its dots, so `ld.global.f32`, `%tid.x` and `.reg` are one token each.
class PtxLexer {
 public:
  explicit PtxLexer(std::string_view text) : rest_(text) { advance(); }

  /// The next token. It is empty at the end of the text.
  [[nodiscard]] std::string_view peek() const { return token_; }
  [[nodiscard]] bool at_end() const { return token_.empty(); }

  std::string_view take();
  /// Takes the next token only if it is `token`.
  bool take_if(std::string_view token);

  /// Takes tokens until it has taken `end` outside all braces.
  void skip_past(std::string_view end);

 private:
  void advance();

  std::string_view rest_;
  std::string_view token_;
};

/// Whether a token is a name: that of a register, a variable, a function, a label or an instruction.
bool is_ptx_name(std::string_view token);

/// The value of an integer such as `12` or `0xffU`, or the bits of a float such as `0f3F800000`.
std::optional<std::uint64_t> ptx_number(std::string_view token);

}  // namespace autotune::analysis
