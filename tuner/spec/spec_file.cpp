#include "spec/spec_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "spec/captured_files.hpp"
#include "spec/open_fields.hpp"
#include "spec/spec_context.hpp"
#include "spec/spec_names.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

Values read_size(const Field& field) {
  if (!field.json().is_object()) return {{"n", field.integer(0)}};
  Values size;
  for (const Field& variable : variables_in(field)) {
    size.push_back({variable.name(), variable.integer(0)});
  }
  if (size.empty()) field.fail("name a variable, as in {{\"n\": 1000000}}");
  return size;
}

void read_sizes(const Field& root, Spec& spec) {
  const std::vector<Field> fields = root.at("sizes").items();
  if (fields.empty()) root.at("sizes").fail("list at least one, as in [{{\"n\": 1000000}}]");
  const std::vector<std::string> written = names_of(read_size(fields.front()));
  std::vector<std::string>& axes = spec.rule.axes;
  for (const Field& axis : root.items("axes")) {
    axes.push_back(axis.text());
    if (std::ranges::count(written, axes.back()) == 0)
      axis.fail("no size is named '{}'; {}", axes.back(), suggest(axes.back(), written));
    if (std::ranges::count(axes, axes.back()) > 1) axis.fail("'{}' is listed twice", axes.back());
  }
  if (axes.empty()) axes = written;
  if (axes.size() > detail::max_axes)
    root.fail("a lookup takes at most {} sizes; choose them with \"axes\"", detail::max_axes);
  std::vector<std::string> names = axes;
  std::ranges::copy_if(written, std::back_inserter(names),
                       [&](const auto& name) { return std::ranges::count(axes, name) == 0; });

  std::set<detail::Size> seen;
  for (const Field& field : fields) {
    const Values given = read_size(field);
    if (!std::ranges::is_permutation(names_of(given), names))
      field.fail("every size must name the same variables: {}", fmt::join(names, ", "));
    Values& size = spec.sizes.emplace_back();
    for (const std::string& name : names) size.push_back({name, value_of(given, name).value()});
    if (!seen.insert(spec.rule.axis_values(size)).second) {
      field.fail(
          "an earlier size has the same {}, so a lookup could not tell them apart; remove one, or add to "
          "\"axes\"",
          fmt::join(axes, " and "));
    }
  }
}

void check_names(const Field& root, const SpecContext& context, const std::vector<std::string>& scope) {
  std::set<std::string> seen{"and", "or", "not", "if", "else", "waves", "carveout", "max_registers"};
  for (const auto& [name, value] : context.substitutions) seen.insert(name);
  for (const std::string& name : scope) {
    if (!name.empty() && !seen.insert(name).second) {
      root.fail(
          "the name '{}' is built in, or used twice among the sizes, parameters, macros and variants; rename "
          "one",
          name);
    }
  }
}

bool is_passed(const std::string& name, const std::vector<Argument>& arguments) {
  return std::ranges::any_of(arguments, [&](const Argument& argument) {
    return (argument.kind == Argument::Kind::expression && mentions(argument.value, name)) ||
           is_passed(name, argument.fields);
  });
}

/// The parameters whose values a launch site need not know, because a Config brings all that they change. A
/// buffer may grow with one that sets the grid, as it may with the grid itself.
std::vector<std::string> launch_params_of(const Spec& spec) {
  std::vector<std::string> names = spec.rule.params;
  std::erase_if(names, [&](const std::string& name) {
    const auto uses = [&](const std::string& text) { return mentions(text, name); };
    const bool sets_grid = std::ranges::any_of(spec.rule.extent, uses);
    return spec.picks_function(name) || is_passed(name, spec.arguments) ||
           (!sets_grid && std::ranges::any_of(spec.buffers, uses, &Buffer::count));
  });
  return names;
}

std::string signature_of(const std::vector<Argument>& arguments) {
  std::string text;
  for (const Argument& a : arguments) {
    text +=
        fmt::format("({} {} {} {} {} {}){}", static_cast<int>(a.kind), a.element ? info(*a.element).name : "",
                    a.value, a.buffer, a.packed, signature_of(a.fields), a.enumerator);
  }
  return text;
}

// Stored profiles hold its hash, so a change here makes them all stale.
std::string signature_of(const Spec& spec) {
  const auto contents = [](const std::string& file) { return file.empty() ? "" : hash_of_data_file(file); };
  const KernelConfig& base = spec.baseline;
  std::string text = fmt::format("{} {} {} {} {} {} {} {} {}", spec.kernel, base.block.x, base.block.y,
                                 base.block.z, base.waves, base.carveout, base.max_registers,
                                 to_string(base.params), signature_of(spec.arguments));
  for (const Buffer& b : spec.buffers) {
    text += fmt::format("({} {} {} {} {} {} {} {} {} {} {} {} {} {})", b.is_symbol ? b.name : "",
                        info(b.element).name, b.count, static_cast<int>(b.access),
                        static_cast<int>(b.data.kind), b.data.bits, b.data.low, b.data.high,
                        fmt::join(b.range, ":"), contents(b.data.file), b.check.rtol.value_or(-1),
                        b.check.atol.value_or(-1), contents(b.check.expect), b.check.by_sum);
    if (b.misalignment > 0) text += fmt::format("(misaligned by {})", b.misalignment);
    const TextureSettings& t = b.texture;
    if (b.lanes == 1 && b.struct_bytes == 0 && !b.check.is_unordered && t == TextureSettings{}) continue;
    text += fmt::format("({} {} {} {} {} {} {} {} {})", b.lanes, b.struct_bytes, b.check.is_unordered,
                        fmt::join(t.shape, ":"), t.is_layered, t.interpolates, t.has_normalized_coordinates,
                        t.reads_normalized_floats, t.address_mode);
  }
  for (const auto& [value, kernel] : spec.alternatives) text += fmt::format("({})", kernel);
  return text;
}

/// What a variant puts in place of a key. "1e6" stays as it is written, since C++ reads that too.
std::string read_substitution(const Field& value) {
  if (value.json().is_boolean()) return value.boolean() ? "1" : "0";
  const bool is_text = value.json().is_string() &&
                       (!spelt_number(value) || value.text().find_first_of("eE") != std::string::npos);
  return is_text ? value.text() : std::to_string(value.integer());
}

Spec read_variant(const Field& root, SpecContext context, std::string name) {
  Spec spec;
  spec.name = std::move(name);
  spec.source = context.file(root.at("source"));
  spec.kernel = context.code(root.at("kernel"), trim(root.at("kernel").text()));
  spec.options.flags = root.texts("flags");
  for (const Field& file : root.items("link")) spec.link.push_back(context.file(file));
  for (const Field& folder : root.items("include_dirs")) {
    std::error_code error;
    spec.options.include_dirs.push_back(
        fs::weakly_canonical(fs::absolute(context.folder / folder.text()), error));
    if (error) folder.fail("cannot use this folder: {}", error.message());
  }
  if (const auto defines = root.find("defines"); defines && defines->json().is_object()) {
    for (const Field& define : defines->members()) {
      if (define.json().is_structured() || define.json().is_null())
        define.fail("expected one number or string; to tune a macro, list its values in \"macros\"");
      const std::string value = define.json().is_string() ? define.text() : define.json().dump();
      spec.options.defines.push_back(define.key() + '=' + context.code(define, value));
    }
  } else {
    for (const std::string& define : root.texts("defines")) {
      const std::size_t equals = std::min(define.find('='), define.size());
      spec.options.defines.push_back(define.substr(0, equals) + context.code(root, define.substr(equals)));
    }
  }
  read_sizes(root, spec);
  read_alternatives(root, context, spec);
  read_parameters(root, spec);
  const std::vector<std::string> scope = spec.rule.scope(spec.tuning_variables());
  root.blame([&] { context.formulas.emplace(scope); });
  check_names(root, context, scope);
  read_arguments(root, context, spec);
  read_rule(root, context, spec);
  read_space(root, spec);
  spec.rule.launch_params = launch_params_of(spec);
  spec.signature = signature_of(spec);
  return spec;
}

std::vector<Spec> read_variants(const Json& document, const fs::path& folder, const std::string& origin) {
  const Field root(document, origin);
  root.allow({"$schema",       "format_version", "name",         "description",  "source",
              "kernel",        "sizes",          "axes",         "args",         "symbols",
              "threads",       "grid",           "max_grid",     "shared_bytes", "max_shared_bytes",
              "cooperative",   "block",          "waves",        "params",       "macros",
              "max_registers", "carveout",       "where",        "baseline",     "budget",
              "variants",      "flags",          "include_dirs", "defines",      "link",
              "alternatives"});
  const std::string name = read_name(root);
  const auto variants = root.find("variants");
  std::uint64_t written_out = 0;
  if (!variants) return {read_variant(root, {folder, &written_out}, name)};

  constexpr std::size_t max_variants = 1024;
  if (variants->members().size() > max_variants)
    variants->fail("it has more than the limit of {} variants", max_variants);
  const auto bytes_of = [](const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace).size();
  };
  const std::size_t bytes_a_variant = bytes_of(document) - bytes_of(variants->json());
  std::vector<Spec> specs;
  for (const Field& variant : variants->members()) {
    SpecContext context{folder, &written_out};
    context.write_out(*variants, bytes_a_variant);
    for (const Field& value : variant.members())
      context.substitutions[value.name()] = read_substitution(value);
    specs.push_back(read_variant(root, std::move(context), name + '.' + variant.name()));
  }
  if (specs.empty()) variants->fail("name at least one variant, or remove the key");
  return specs;
}

}  // namespace

std::vector<Spec> parse_spec(Json document, const fs::path& folder, const std::string& origin) {
  require_version(document, origin, spec_format_version);
  const std::vector<OpenField> open_fields = take_open_fields(document);
  std::vector<Spec> specs = read_variants(document, folder, origin);
  for (Spec& spec : specs) spec.open_fields = open_fields;
  return specs;
}

}  // namespace autotune
