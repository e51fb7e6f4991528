#include "compile/stand_in.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "support/text.hpp"

namespace autotune {
namespace {

/// A file that holds both a kernel and its launch site includes a header generated from the kernel's own
/// profile. This stub declares whatever the file uses from `tuned`, and instantiates no kernel.
std::string stand_in_header(const Sources& sources) {
  std::set<std::string> declarations;
  for (const SourceFile& file : sources.files()) {
    const std::vector<std::string_view>& t = file.tokens;
    for (std::size_t i = 0; i + 4 < t.size(); ++i) {
      if (t[i] != "tuned" || t[i + 1] != "::" || !is_identifier(t[i + 2])) continue;
      declarations.insert(t[i + 3] == "::"
                              ? fmt::format("namespace {} {{ extern const StandIn {}; }}", t[i + 2], t[i + 4])
                              : fmt::format("extern const StandIn {};", t[i + 2]));
    }
  }
  for (const std::string& name : sources.bounded_kernels())
    declarations.insert(
        fmt::format("#ifndef AUTOTUNE_BOUNDS_{0}\n#define AUTOTUNE_BOUNDS_{0}\n#endif", name));
  return fmt::format(
      "#ifndef AUTOTUNE_STAND_IN\n#define AUTOTUNE_STAND_IN\n#include "
      "<autotune/detail/generated.hpp>\nnamespace tuned {{\n"
      "struct StandIn {{\n  template <class... Args> autotune::Config operator()(Args&&...) const {{ return "
      "{{}}; }}\n"
      "  StandIn on(int) const;\n}};\n{}\n}}\n#endif\n",
      fmt::join(declarations, "\n"));
}

bool tests_macros_of(const Sources& sources, const std::string& host_option) {
  const std::vector<std::string> starts = macros_set_by(host_option);
  const auto is_set_by_option = [&](std::string_view token) {
    return token.starts_with('_') &&
           std::ranges::any_of(starts, [&](const std::string& start) { return token.starts_with(start); });
  };
  return std::ranges::any_of(sources.files(), [&](const SourceFile& file) {
    return std::ranges::any_of(file.tokens, is_set_by_option);
  });
}

}  // namespace

void adapt_to_sources(TranslationUnit& unit, const Sources& sources, const std::string& own_headers) {
  for (const std::string& header : sources.generated_headers())
    unit.headers[header] = stand_in_header(sources);
  if (!unit.headers.empty() || sources.mentions("autotune")) unit.flags.include_dirs.push_back(own_headers);
  std::erase_if(unit.flags.host_macros,
                [&](const std::string& option) { return !tests_macros_of(sources, option); });
}

}  // namespace autotune
