#include "output/header/header.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "compile/sources.hpp"
#include "output/header/tables_source.hpp"
#include "support/errors.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// C++'s keywords, then GCC's, then macros that nearly every file has.
constexpr std::string_view keywords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t "
    "char32_t class compl concept const consteval constexpr constinit const_cast continue co_await "
    "co_return co_yield decltype default delete do double dynamic_cast else enum explicit export extern "
    "false float for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr "
    "operator or or_eq private protected public register reinterpret_cast requires return short signed "
    "sizeof static static_assert static_cast struct switch template this thread_local throw true try "
    "typedef typeid typename union unsigned using virtual void volatile wchar_t while xor xor_eq "
    "typeof linux unix NULL EOF assert errno offsetof stdin stdout stderr";

void check_names(const Spec& spec) {
  for (const std::string& param : spec.rule.params) {
    if (mentions(keywords, param) ||
        mentions("grid block shared_bytes match detail empty prepare launch", param)) {
      throw BadInput(
          "the parameter '{}' would clash with a keyword, a macro or a member of autotune::Config; "
          "rename it in the spec",
          param);
    }
  }
}

std::string register_macro(const Spec& spec) {
  return "AUTOTUNE_MAX_REGISTERS_" + split(spec.name, '.').front();
}

/// An #if cannot compare names. So the header defines this macro, and tests whether pasting gives its name.
std::string name_marker(const NamedValue& macro) {
  return fmt::format("AUTOTUNE_NAME_{}_{}", macro.value, macro.cpp_name);
}

/// Returns the #if condition that holds where a macro is defined and has this value.
std::string has_value(const NamedValue& macro) {
  if (macro.cpp_name.empty()) return fmt::format("{} == {}", macro.name, integer_literal(macro.value));
  return fmt::format("AUTOTUNE_IS_NAME({}, {})", macro.value, macro.name);
}

/// Returns the #if condition that holds in a file compiled as `build`.
std::string condition_of(const Spec& spec, const KernelConfig& build) {
  std::vector<std::string> terms;
  for (const NamedValue& macro : definitions_of(spec, build))
    terms.push_back(fmt::format("defined({}) && {}", macro.name, has_value(macro)));
  if (!spec.max_registers.empty() && build.max_registers == 0)
    terms.push_back(fmt::format("!defined({})", register_macro(spec)));
  return fmt::format("{}", fmt::join(terms, " && "));
}

/// Writes a base class whose member has the parameter's name. The compiler picks the overload, so the member
/// is a type or a constant, as the value is.
std::string member_templates(const std::string& param) {
  return fmt::format(
      "template <class Base_, class Value_> struct WithType_{0} : Base_ {{ using {0} = Value_; }};\n"
      "template <class Base_, auto Value_> struct WithConstant_{0} : Base_ {{ static constexpr auto {0} = "
      "Value_; }};\n"
      "template <class Base_, class Value_> WithType_{0}<Base_, Value_> with_{0}();\n"
      "template <class Base_, auto Value_> WithConstant_{0}<Base_, Value_> with_{0}();\n",
      param);
}

std::string kernel_namespace(const Spec& spec, const KernelConfig& config) {
  return "autotune_kernel_" + hash(spec.name + ' ' + spec.function_name(config));
}

/// Names the alternatives that the configs launch. That is done outside autotune's namespaces, whose names
/// could hide the user's.
std::string alternatives_of(const Spec& spec, const std::deque<KernelConfig>& configs) {
  if (spec.alternatives.empty()) return {};
  std::set<std::string> lines;
  for (const KernelConfig& config : configs) {
    lines.insert(fmt::format("namespace {} {{ constexpr auto function = ::{}; }}\n",
                             kernel_namespace(spec, config), spec.function_name(config)));
  }
  return fmt::format("{}", fmt::join(lines, ""));
}

/// Writes the tables, the types that a lambda is called with, and the `Winners` that joins them. All are in a
/// namespace called `scope`.
std::string winners_source(const Spec& spec, const Tables& tables, const std::string& scope,
                           const std::vector<std::string>& last_params = {}) {
  std::set<std::string> templates;
  std::vector<std::string> names;
  std::string text;
  for (const KernelConfig& config : tables.forms()) {
    const Dims& block = config.block;
    Values params{{"block_x", block.x}, {"block_y", block.y}, {"block_z", block.z}};
    params.insert(params.end(), config.params.begin(), config.params.end());
    std::string base = "Config";
    std::string members =
        fmt::format("  static constexpr Dims block{{{}, {}, {}}};\n", block.x, block.y, block.z);
    for (const auto& [name, value, cpp_name] : params) {
      if (spec.rule.is_macro(name)) continue;
      if (name == kernel_parameter && !spec.alternatives.empty()) {
        members +=
            fmt::format("  static constexpr auto kernel = ::{}::function;\n", kernel_namespace(spec, config));
        continue;
      }
      if (cpp_name.empty()) {
        members += fmt::format("  static constexpr auto {} = {};\n", name, integer_literal(value));
        continue;
      }
      templates.insert(member_templates(name));
      // The name starts at the global namespace, so that none of autotune's own can hide it.
      base = fmt::format("decltype(with_{}<{}, {}{}>())", name, base,
                         is_built_in_name(cpp_name) ? "" : "::", cpp_name);
    }
    text += fmt::format("struct {} : {} {{\n{}}};\n", names.emplace_back(fmt::format("Form{}", names.size())),
                        base, members);
  }
  return fmt::format("namespace {} {{\n{}{}{}using Type = Winners<tables, {}>;\n}}\n", scope,
                     source_of(tables, last_params), fmt::join(templates, ""), text, fmt::join(names, ", "));
}

/// Declares the object in `tuned`, whose type is `inner`::Type.
std::string object_of(const Spec& spec, const std::string& inner) {
  const std::string name = qualified_name(spec.name);
  const std::size_t last = name.rfind("::");
  return fmt::format(
      "\nnamespace {} {{\n/// Takes ({}).\n[[maybe_unused]] constexpr ::autotune::detail::{}::Type "
      "{}{{}};\n}}\n",
      name.substr(0, last), fmt::join(spec.rule.axes, ", "), inner, name.substr(last + 2));
}

/// Writes the tables and the object in `tuned` for one build. Files that take different branches of one
/// header must not define one name in two ways, so the namespace is named after a hash of its contents.
std::string branch(const Spec& spec, const KernelConfig& build, const std::vector<StoredProfile>& entries) {
  const Tables plain(spec.name, spec.rule, build, entries, Reach::plain);
  const Tables any(spec.name, spec.rule, build, entries, Reach::any);
  std::string body = winners_source(spec, any, "any");
  const bool has_same_winners = winners_source(spec, plain, "any") == body;
  if (!has_same_winners) body += winners_source(spec, plain, "plain");
  // Flags from the build system need no check, and may differ between the kernel's file and its launch
  // site's.
  body += fmt::format("using Type = Generated<{}, {}, {}::Type, any::Type>;\n",
                      spec.options.is_from_build ? "BuiltFor<>" : "AUTOTUNE_BUILT_FOR", spec.rule.axes.size(),
                      has_same_winners ? "any" : "plain");

  const std::string inner = "tables_" + hash(body);
  return fmt::format("{}namespace autotune::detail::{} {{\n{}}}\n{}", alternatives_of(spec, any.forms()),
                     inner, body, object_of(spec, inner));
}

/// Returns the value that the kernel has where the macro is left undefined. If the launch does not depend on
/// the macro, the baseline's value does as well.
std::string value_if_undefined(const TunedVariant& variant, const NamedValue& macro) {
  const bool matters = variant.spec->rule.reads(macro.name) || variant.block_macros.contains(macro.name);
  const auto given = variant.default_macros.find(macro.name);
  return matters && given != variant.default_macros.end() ? given->second : integer_literal(macro.value);
}

/// Writes the branch for a file whose macros match no stored build. The grid may depend on them, so it has
/// the baseline's block with the file's own values. Those can differ by file, so nothing has external
/// linkage.
std::string branch_for_other_macros(const TunedVariant& variant) {
  const Spec& spec = *variant.spec;
  std::string body;
  std::vector<std::string> values;
  for (const NamedValue& macro : spec.rule.macros_of(spec.baseline)) {
    const std::string constant = "constexpr std::int64_t " + values.emplace_back("value_of_" + macro.name);
    const std::string fallback = value_if_undefined(variant, macro);
    body += fmt::format("#ifdef {}\n{} = {};\n#else\n", macro.name, constant,
                        macro.cpp_name.empty() ? macro.name : "0");
    body += fallback != unknown_macro_value
                ? fmt::format("{} = {};\n#endif\n", constant, fallback)
                : fmt::format(
                      "#error \"the launch depends on {0}, and the source gives it no plain number; "
                      "define {0} before including this header\"\n#endif\n",
                      macro.name);
    if (!variant.block_macros.contains(macro.name)) continue;
    body += fmt::format(
        "static_assert(value_of_{0} == {1}, \"the kernel's block follows {0}, and no launch is known for "
        "this value; compile with the flags of `autotune generate --defines`\");\n",
        macro.name, integer_literal(macro.value));
  }
  body += winners_source(spec, Tables(spec.name, spec.rule, spec.baseline, {}, Reach::plain), "any", values);
  body +=
      fmt::format("using Type = Generated<BuiltFor<>, {}, any::Type, any::Type>;\n", spec.rule.axes.size());
  const std::string inner = "tables_" + hash(body);
  return fmt::format("{}namespace autotune::detail::{} {{\nnamespace {{\n{}}}\n}}\n{}",
                     alternatives_of(spec, {spec.baseline}), inner, body, object_of(spec, inner));
}

/// Returns the #if condition that holds in a file where a macro has another value than the baseline's.
std::string has_other_macros(const TunedVariant& variant) {
  std::vector<std::string> terms;
  for (const NamedValue& macro : variant.spec->rule.macros_of(variant.spec->baseline)) {
    terms.push_back(fmt::format("(defined({}) && !({}))", macro.name, has_value(macro)));
    if (value_if_undefined(variant, macro) != integer_literal(macro.value))
      terms.push_back(fmt::format("!defined({})", macro.name));
  }
  return fmt::format("{}", fmt::join(terms, " || "));
}

std::string variant_source(const TunedVariant& variant) {
  const Spec& spec = *variant.spec;
  const std::vector<StoredProfile>& entries = variant.entries;
  check_names(spec);
  if (entries.empty() && spec.rule.macros.empty()) return branch(spec, spec.baseline, {});
  std::vector<KernelConfig> builds{spec.baseline};
  for (const StoredProfile& stored : entries) {
    const auto& tuned = stored.profile.tuned_build;
    if (tuned && std::ranges::none_of(builds, [&](const KernelConfig& build) {
          return same_build(spec.rule, build, tuned->config);
        })) {
      builds.push_back(tuned->config);
    }
  }
  std::set<std::string> markers;
  for (const KernelConfig& build : builds) {
    for (const NamedValue& macro : spec.rule.macros_of(build)) {
      if (!macro.cpp_name.empty()) markers.insert(fmt::format("#define {} ~, 1\n", name_marker(macro)));
    }
  }
  // Code that is built with -G takes far more registers than the code that was measured.
  std::string text;
  for (const KernelConfig& build : builds) {
    const std::string condition = condition_of(spec, build);
    text += fmt::format("#{} {}{}!defined(__CUDACC_DEBUG__)\n{}", text.empty() ? "if" : "elif", condition,
                        condition.empty() ? "" : " && ", branch(spec, build, entries));
    if (build != spec.baseline) text += fmt::format("#elif {}\n{}", condition, branch(spec, build, {}));
  }
  if (!spec.rule.macros.empty())
    text += fmt::format("#elif {}\n{}", has_other_macros(variant), branch_for_other_macros(variant));
  return fmt::format("{}{}#else\n{}#endif\n", fmt::join(markers, ""), text, branch(spec, spec.baseline, {}));
}

std::string bounds_macro(const Spec& spec, const BoundsByArchitecture& bounds) {
  const std::string define = "#define AUTOTUNE_BOUNDS_" + split(spec.name, '.').front();
  std::string text;
  for (const auto& [architecture, build] : bounds) {
    const std::string macros = condition_of(spec, build);
    text += fmt::format(
        "#{} defined(__CUDA_ARCH__) && __CUDA_ARCH__ == {}0 && {}{}!defined(__CUDACC_DEBUG__)\n{} {}\n",
        text.empty() ? "if" : "elif", architecture, macros, macros.empty() ? "" : " && ", define,
        as_attribute(build.bounds));
  }
  return text.empty() ? define + '\n' : fmt::format("{}#else\n{}\n#endif\n", text, define);
}

}  // namespace

std::string qualified_name(const std::string& kernel) {
  std::string name = "tuned";
  for (const std::string& part : split(kernel, '.'))
    name += "::" + part + (mentions(keywords, part) ? "_" : "");
  return name;
}

std::string generate_header(const std::vector<TunedVariant>& variants, const BoundsByArchitecture& bounds) {
  std::string text = fmt::format(
      "{} from a spec and its profiles. Do not edit.\n"
      "#pragma once\n\n#include <autotune/detail/generated.hpp>\n\n// NOLINTBEGIN\n"
      "static_assert(::autotune::detail::table_layout == {}, \"another release of autotune made this header; "
      "generate it again\");\n",
      generated_mark, detail::table_layout);
  std::set<std::string> names;
  for (const TunedVariant& variant : variants) {
    if (const std::string name = qualified_name(variant.spec->name); !names.insert(name).second)
      throw BadInput("two variants would both be {}; rename one in the spec", name);
    text += variant_source(variant);
  }
  return text + bounds_macro(*variants.at(0).spec, bounds) + "// NOLINTEND\n";
}

KernelConfig best_build(const std::vector<TunedVariant>& variants, const GpuModel* gpu) {
  const Spec& first = *variants.front().spec;
  std::optional<KernelConfig> agreed;
  for (const TunedVariant& variant : variants) {
    const std::vector<StoredProfile>& entries = variant.entries;
    const auto stored =
        gpu != nullptr ? std::ranges::find(entries, *gpu, &StoredProfile::gpu) : entries.begin();
    if (stored == entries.end() || !stored->profile.tuned_build) return first.baseline;
    const KernelConfig& build = stored->profile.tuned_build.value().config;
    if (!agreed) agreed = build;
    if (!same_build(variant.spec->rule, *agreed, build)) return first.baseline;
  }
  return agreed.value();
}

Values definitions_of(const Spec& spec, const KernelConfig& build) {
  Values definitions = spec.rule.macros_of(build);
  if (build.max_registers > 0) definitions.push_back({register_macro(spec), build.max_registers});
  return definitions;
}

}  // namespace autotune
