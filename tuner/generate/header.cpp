#include "generate/header.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "generate/tables_source.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "system/hash.hpp"

namespace autotune {
namespace {

constexpr std::string_view keywords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t "
    "class compl "
    "concept const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype "
    "default delete do "
    "double dynamic_cast else enum explicit export extern false float for friend goto if inline int long "
    "mutable namespace "
    "new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast "
    "requires return "
    "short signed sizeof static static_assert static_cast struct switch template this thread_local throw "
    "true try typedef "
    "typeid typename union unsigned using virtual void volatile wchar_t while xor xor_eq";

void check_names(const Spec& spec) {
  for (const std::string& part : split(spec.name, '.')) {
    if (mentions(keywords, part))
      throw BadInput("'{}' is a C++ keyword, so it cannot name a kernel or a variant; rename it in the spec",
                     part);
  }
  for (const std::string& param : spec.rule.params) {
    if (mentions(keywords, param) ||
        mentions("grid block shared_bytes match detail empty prepare launch", param)) {
      throw BadInput(
          "the parameter '{}' would clash with a keyword or with a member of autotune::Config; rename it in "
          "the spec",
          param);
    }
  }
}

std::string register_macro(const Spec& spec) {
  return "AUTOTUNE_MAX_REGISTERS_" + split(spec.name, '.').front();
}

/// Whether this file is compiled as `build`.
std::string condition_of(const Spec& spec, const Setting& build) {
  std::vector<std::string> terms;
  for (const auto& [name, value] : definitions_of(spec, build))
    terms.push_back(fmt::format("defined({0}) && {0} == {1}", name, integer_literal(value)));
  if (!spec.max_registers.empty() && build.max_registers == 0)
    terms.push_back(fmt::format("!defined({})", register_macro(spec)));
  return fmt::format("{}", fmt::join(terms, " && "));
}

std::string form_of(const Spec& spec, const Setting& setting, const std::string& name) {
  const Dims& block = setting.block;
  std::string text = fmt::format("struct {} : Config {{\n  static constexpr Dims block{{{}, {}, {}}};\n",
                                 name, block.x, block.y, block.z);
  Values constants{{"block_x", block.x}, {"block_y", block.y}, {"block_z", block.z}};
  constants.insert(constants.end(), setting.params.begin(),
                   setting.params.begin() + std::ssize(spec.rule.params));
  for (const auto& [constant, value] : constants)
    text += fmt::format("  static constexpr auto {} = {};\n", constant, integer_literal(value));
  return text + "};\n";
}

/// The tables, and the object in `tuned`. Files that take different branches of one header must not define
/// one name in two ways, so the namespace is named after its contents.
std::string branch(const Spec& spec, const Setting& build, const std::vector<StoredEntry>& entries) {
  const Tables plain(spec.name, spec.rule, build, entries, Reach::plain);
  const Tables any(spec.name, spec.rule, build, entries, Reach::any);
  const bool is_one = plain.forms() == any.forms() && source_of(plain, "any") == source_of(any, "any");
  std::string body = source_of(any, "any") + (is_one ? "" : source_of(plain, "plain"));
  std::vector<std::string> forms;
  for (const Setting& form : any.forms())
    body += form_of(spec, form, forms.emplace_back(fmt::format("Form{}", forms.size())));
  body += fmt::format("using Type = Generated<{}, {}, any, {}>;\n", spec.rule.axes.size(),
                      is_one ? "any" : "plain", fmt::join(forms, ", "));

  const std::size_t dot = spec.name.find('.');
  const std::string outer = dot == std::string::npos ? "tuned" : "tuned::" + spec.name.substr(0, dot);
  return fmt::format(
      "namespace autotune::detail::tables_{0} {{\n{1}}}\n\nnamespace {2} {{\n/// Takes ({3}).\n"
      "[[maybe_unused]] constexpr ::autotune::detail::tables_{0}::Type {4}{{}};\n}}\n",
      hash(body), body, outer, fmt::join(spec.rule.axes, ", "), spec.name.substr(dot + 1));
}

std::string variant_source(const Spec& spec, const std::vector<StoredEntry>& entries) {
  check_names(spec);
  if (entries.empty()) return branch(spec, spec.baseline, {});
  std::vector<Setting> builds{spec.baseline};
  for (const StoredEntry& stored : entries) {
    const auto& tuned = stored.entry.tuned_build;
    if (tuned && std::ranges::none_of(builds, [&](const Setting& build) {
          return same_build(spec.rule, build, tuned->setting);
        })) {
      builds.push_back(tuned->setting);
    }
  }
  // Code that is built with -G takes far more registers than the code that was measured.
  std::string text;
  for (const Setting& build : builds) {
    const std::string condition = condition_of(spec, build);
    text += fmt::format("#{} {}{}!defined(__CUDACC_DEBUG__)\n{}", text.empty() ? "if" : "elif", condition,
                        condition.empty() ? "" : " && ", branch(spec, build, entries));
    if (build != spec.baseline) text += fmt::format("#elif {}\n{}", condition, branch(spec, build, {}));
  }
  return fmt::format("{}#else\n{}#endif\n", text, branch(spec, spec.baseline, {}));
}

}  // namespace

std::string generate_header(const std::vector<TunedVariant>& variants) {
  std::string text =
      "// Made by `autotune generate` from a spec and its profiles. Do not edit.\n"
      "#pragma once\n\n#include <autotune/detail/generated.hpp>\n\n// NOLINTBEGIN\n";
  for (const auto& [spec, entries] : variants) text += variant_source(*spec, entries);
  return text + "// NOLINTEND\n";
}

Setting best_build(const std::vector<TunedVariant>& variants, const GpuModel* gpu) {
  const Spec& first = *variants.front().spec;
  std::optional<Setting> agreed;
  for (const auto& [spec, entries] : variants) {
    const auto stored =
        gpu != nullptr ? std::ranges::find(entries, *gpu, &StoredEntry::gpu) : entries.begin();
    if (stored == entries.end() || !stored->entry.tuned_build) return first.baseline;
    const Setting& build = stored->entry.tuned_build.value().setting;
    if (!agreed) agreed = build;
    if (!same_build(spec->rule, *agreed, build)) return first.baseline;
  }
  return agreed.value();
}

Values definitions_of(const Spec& spec, const Setting& build) {
  Values definitions(build.params.begin() + std::ssize(spec.rule.params), build.params.end());
  if (build.max_registers > 0) definitions.push_back({register_macro(spec), build.max_registers});
  return definitions;
}

}  // namespace autotune
