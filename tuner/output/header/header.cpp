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

/// Returns the #if condition that holds in a file compiled as `build`.
std::string condition_of(const Spec& spec, const KernelConfig& build) {
  std::vector<std::string> terms;
  for (const auto& [name, value] : definitions_of(spec, build))
    terms.push_back(fmt::format("defined({0}) && {0} == {1}", name, integer_literal(value)));
  if (!spec.max_registers.empty() && build.max_registers == 0)
    terms.push_back(fmt::format("!defined({})", register_macro(spec)));
  return fmt::format("{}", fmt::join(terms, " && "));
}

std::string form_of(const Spec& spec, const KernelConfig& config, const std::string& name) {
  const Dims& block = config.block;
  std::string text = fmt::format("struct {} : Config {{\n  static constexpr Dims block{{{}, {}, {}}};\n",
                                 name, block.x, block.y, block.z);
  Values constants{{"block_x", block.x}, {"block_y", block.y}, {"block_z", block.z}};
  for (const NamedValue& param : config.params) {
    if (!spec.rule.is_macro(param.name)) constants.push_back(param);
  }
  for (const auto& [constant, value] : constants)
    text += fmt::format("  static constexpr auto {} = {};\n", constant, integer_literal(value));
  return text + "};\n";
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
  const bool is_one = plain.forms() == any.forms() && source_of(plain, "any") == source_of(any, "any");
  std::string body = source_of(any, "any") + (is_one ? "" : source_of(plain, "plain"));
  std::vector<std::string> forms;
  for (const KernelConfig& form : any.forms())
    body += form_of(spec, form, forms.emplace_back(fmt::format("Form{}", forms.size())));
  // Flags from the build system need no check, and may differ between the kernel's file and its launch
  // site's.
  body += fmt::format("using Type = Generated<{}, {}, {}, any, {}>;\n",
                      spec.options.is_from_build ? "BuiltFor<>" : "AUTOTUNE_BUILT_FOR", spec.rule.axes.size(),
                      is_one ? "any" : "plain", fmt::join(forms, ", "));

  const std::string inner = "tables_" + hash(body);
  return fmt::format("namespace autotune::detail::{} {{\n{}}}\n{}", inner, body, object_of(spec, inner));
}

/// Writes the branch for a file whose macros match no stored build. The grid may depend on them, so it has
/// the baseline's block with the file's own values. Those can differ by file, so nothing has external
/// linkage.
std::string branch_for_other_macros(const Spec& spec) {
  std::string body;
  std::vector<std::string> values;
  for (const std::string& macro : spec.rule.macros) {
    body += fmt::format(
        "#ifdef {0}\nconstexpr std::int64_t {1} = {0};\n#else\nconstexpr std::int64_t {1} = {2};\n#endif\n",
        macro, values.emplace_back("value_of_" + macro),
        integer_literal(value_of(spec.baseline.params, macro).value_or(0)));
  }
  body += source_of(Tables(spec.name, spec.rule, spec.baseline, {}, Reach::plain), "any", values);
  body += form_of(spec, spec.baseline, "Form0");
  body += fmt::format("using Type = Generated<BuiltFor<>, {}, any, any, Form0>;\n", spec.rule.axes.size());
  const std::string inner = "tables_" + hash(body);
  return fmt::format("namespace autotune::detail::{} {{\nnamespace {{\n{}}}\n}}\n{}", inner, body,
                     object_of(spec, inner));
}

/// Returns the #if condition that holds in a file that sets a macro to other than the baseline's value.
std::string has_other_macros(const Spec& spec) {
  std::vector<std::string> terms;
  terms.reserve(spec.rule.macros.size());
  for (const std::string& macro : spec.rule.macros) {
    terms.push_back(fmt::format("(defined({0}) && {0} != {1})", macro,
                                integer_literal(value_of(spec.baseline.params, macro).value_or(0))));
  }
  return fmt::format("{}", fmt::join(terms, " || "));
}

std::string variant_source(const Spec& spec, const std::vector<StoredProfile>& entries) {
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
  // Code that is built with -G takes far more registers than the code that was measured.
  std::string text;
  for (const KernelConfig& build : builds) {
    const std::string condition = condition_of(spec, build);
    text += fmt::format("#{} {}{}!defined(__CUDACC_DEBUG__)\n{}", text.empty() ? "if" : "elif", condition,
                        condition.empty() ? "" : " && ", branch(spec, build, entries));
    if (build != spec.baseline) text += fmt::format("#elif {}\n{}", condition, branch(spec, build, {}));
  }
  if (!spec.rule.macros.empty())
    text += fmt::format("#elif {}\n{}", has_other_macros(spec), branch_for_other_macros(spec));
  return fmt::format("{}#else\n{}#endif\n", text, branch(spec, spec.baseline, {}));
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
  for (const auto& [spec, entries] : variants) {
    if (const std::string name = qualified_name(spec->name); !names.insert(name).second)
      throw BadInput("two variants would both be {}; rename one in the spec", name);
    text += variant_source(*spec, entries);
  }
  return text + bounds_macro(*variants.at(0).spec, bounds) + "// NOLINTEND\n";
}

KernelConfig best_build(const std::vector<TunedVariant>& variants, const GpuModel* gpu) {
  const Spec& first = *variants.front().spec;
  std::optional<KernelConfig> agreed;
  for (const auto& [spec, entries] : variants) {
    const auto stored =
        gpu != nullptr ? std::ranges::find(entries, *gpu, &StoredProfile::gpu) : entries.begin();
    if (stored == entries.end() || !stored->profile.tuned_build) return first.baseline;
    const KernelConfig& build = stored->profile.tuned_build.value().config;
    if (!agreed) agreed = build;
    if (!same_build(spec->rule, *agreed, build)) return first.baseline;
  }
  return agreed.value();
}

Values definitions_of(const Spec& spec, const KernelConfig& build) {
  Values definitions = spec.rule.macros_of(build);
  if (build.max_registers > 0) definitions.push_back({register_macro(spec), build.max_registers});
  return definitions;
}

}  // namespace autotune
