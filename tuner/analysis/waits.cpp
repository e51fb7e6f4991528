#include "analysis/waits.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <vector>

#include "analysis/ptx_lexer.hpp"

namespace autotune::analysis {
namespace {

/// nvcc writes `atom` even where the program ignores the old value. Such an atomic cannot wait for anything.
bool reads_result_of_atomic(std::string_view body) {
  if (body.find("atom.") == std::string_view::npos) return false;
  std::map<std::string_view, int> uses;
  std::vector<std::string_view> results;
  for (PtxLexer lexer(body); !lexer.at_end();) {
    const std::string_view token = lexer.take();
    ++uses[token];
    if (!token.starts_with("atom.")) continue;
    while (!lexer.at_end() && !lexer.take_if("[")) {
      if (const std::string_view name = lexer.take(); is_ptx_name(name)) results.push_back(name);
    }
  }
  return std::ranges::any_of(results, [&](std::string_view name) { return uses.contains(name); });
}

}  // namespace

bool may_wait_in(std::string_view body) {
  constexpr std::array marks{".volatile", ".relaxed", ".acquire", "ld.global.cv", "ld.global.cg",
                             "ld.cv",     "ld.cg",    "membar",   "fence.",       "nanosleep"};
  const auto has = [&](const char* mark) { return body.find(mark) != std::string_view::npos; };
  return std::ranges::any_of(marks, has) || reads_result_of_atomic(body);
}

bool has_loop(std::string_view body) {
  std::set<std::string_view> labels;
  for (PtxLexer lexer(body); !lexer.at_end();) {
    const std::string_view token = lexer.take();
    if (lexer.peek() == ":") labels.insert(token);
    const bool is_branch = token == "bra" || token.starts_with("bra.");
    if ((is_branch && labels.contains(lexer.peek())) || token.starts_with("brx")) return true;
  }
  return false;
}

}  // namespace autotune::analysis
