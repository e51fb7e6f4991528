#include <fmt/ranges.h>

#include <algorithm>

#include "core/spec.hpp"
#include "output/header/header.hpp"
#include "output/html_sections.hpp"
#include "support/text.hpp"

namespace autotune::page {
namespace {

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') literal += '\\';
    literal += byte < ' ' || byte > '~' ? fmt::format("\\{:03o}", byte) : std::string(1, c);
  }
  return literal + '"';
}

/// This many characters fit in a third of the page.
constexpr std::size_t line_width = 47;

std::string templated_launch(std::vector<std::string> words) {
  words.front().insert(0, "c.launch(kernel<");
  words.back() += '>';
  words.emplace_back("stream, args...);");
  std::vector<std::string> lines{"  " + words.front()};
  for (std::size_t i = 1; i < words.size(); ++i) {
    lines.back() += ',';
    if (lines.back().size() + words[i].size() + 2 > line_width) lines.emplace_back(5, ' ');
    lines.back() += ' ' + words[i];
  }
  return fmt::format("{}", fmt::join(lines, "\n"));
}

Html code(const std::string& text) { return html("<pre><code>{}</code></pre>\n", text); }

}  // namespace

Html lookup_lines(const std::string& name, const KernelProfile& entry) {
  const LaunchRule& rule = entry.rule;
  const std::string axes = fmt::format("{}", fmt::join(rule.axes, ", "));
  const std::vector<std::string> parts = split(name, '.');
  // A kernel that was tuned inside a program has no spec, and so no generated header.
  if (entry.is_in_process() || !std::ranges::all_of(parts, is_identifier)) {
    return code("target_link_libraries(app PRIVATE autotune::lookup)") +
           code(fmt::format(
               "#include <autotune/lookup.hpp>\n\nstatic const auto config = autotune::find({});\n"
               "config({}).launch(kernel, stream, args...);",
               string_literal(name), axes));
  }

  std::vector<std::string> constants;
  for (std::size_t axis = 0; rule.block_is_compiled && axis < rule.extent.size(); ++axis)
    constants.push_back(fmt::format("c.block_{}", std::string_view("xyz").at(axis)));
  bool picks_kernel = false;
  std::string notes;
  for (const NamedValue& param : entry.baseline.config.params) {
    if (rule.is_macro(param.name)) continue;
    constants.push_back("c." + param.name);
    if (param.cpp_name.empty()) continue;
    picks_kernel = picks_kernel || param.name == kernel_parameter;
    if (!picks_kernel) notes += fmt::format("\n// As a type: typename decltype(c)::{}", param.name);
  }
  const std::string lookup = fmt::format("{}({}", qualified_name(name), axes);
  const std::string_view lambda = "pointers..., [&](auto c) {";
  const std::string call =
      constants.empty() ? fmt::format("const auto c = {});\nc.launch(kernel, stream, args...);", lookup)
                        : fmt::format("{},{}{}\n{}\n}});", lookup,
                                      lookup.size() + lambda.size() + 2 > line_width ? "\n    " : " ", lambda,
                                      picks_kernel ? "  c.launch(c.kernel, stream, args...);"
                                                   : templated_launch(constants));
  return code(
             fmt::format("autotune_add_profile(app PROFILES profiles\n  SPEC {}.tune.json)", parts.front())) +
         code(fmt::format("#include <tuned/{}.hpp>\n\n{}", parts.front(), call + notes));
}

Html launch_lines(const Trial& trial, bool is_cooperative) {
  const Launch& launch = trial.launch;
  const KernelConfig& config = launch.config;
  std::string lines;
  if (launch.shared_bytes > shared_bytes_without_opt_in - trial.resources.static_shared_bytes) {
    lines += fmt::format("cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, {});\n",
                         launch.shared_bytes);
  }
  if (config.carveout >= 0) {
    lines +=
        fmt::format("cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, {});\n",
                    config.carveout);
  }
  const Dims& grid = launch.grid;
  const Dims& block = config.block;
  lines +=
      is_cooperative
          ? fmt::format("cudaLaunchCooperativeKernel(kernel, dim3({}, {}, {}), dim3({}, {}, {}), args, {});",
                        grid.x, grid.y, grid.z, block.x, block.y, block.z, launch.shared_bytes)
          : fmt::format("kernel{}(args...);", to_string(shape_of(launch)));
  std::vector<std::string> conditions;
  for (const NamedValue& param : config.params) {
    if (is_identifier(param.name)) conditions.push_back(to_string(Values{param}));
  }
  if (config.max_registers > 0) conditions.push_back(fmt::format("-maxrregcount={}", config.max_registers));
  if (config.bounds.are_set()) conditions.push_back(as_attribute(config.bounds));
  if (!conditions.empty()) lines += fmt::format("  // with {}", fmt::join(conditions, ", "));
  return code(lines);
}

}  // namespace autotune::page
