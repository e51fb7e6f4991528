#include <fmt/ranges.h>

#include <set>

#include "cli/inputs.hpp"
#include "cli/output.hpp"
#include "output/header/header.hpp"
#include "output/header/tables_source.hpp"
#include "profile/lookup/build_choice.hpp"
#include "profile/profile_json.hpp"
#include "spec/captured_files.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace autotune::cli {
namespace {

/// An unchanged file keeps its modification time, so that it triggers no rebuild.
void write_if_changed(const fs::path& path, const std::string& text) {
  if (!is_file(path) || fs::file_size(path) != text.size() || read_file(path) != text)
    replace_file(path, text);
}

std::string make_escaped(const std::string& path) {
  if (path.find_first_of("\n\r") != std::string::npos)
    throw BadInput("a depfile cannot name '{}', which has a line break; rename it", path);
  std::string text;
  for (const char c : path) {
    if (c == ' ' || c == '#') text += '\\';
    if (c == '$') text += '$';
    text += c;
  }
  return text;
}

std::set<fs::path> files_read(const Options& options, const std::deque<SourceKernel>& kernels) {
  std::set<fs::path> inputs(options.specs.begin(), options.specs.end());
  for (const SourceKernel& kernel : kernels) {
    for (const SourceFile& file : kernel.unit().sources().files()) inputs.insert(file.path);
    for (const std::string& file : kernel.build_files()) inputs.insert(file);
    for (const Buffer& buffer : kernel.spec().buffers) inputs.insert({buffer.data.file, buffer.check.expect});
  }
  for (const fs::path& file : list_files(profile_folder(options.profiles), ".json")) inputs.insert(file);
  inputs.erase(fs::path());
  std::erase_if(inputs, is_captured_file);  // The spec holds its hash, and the file may be absent.
  return inputs;
}

/// A source may include the header of macros, so an input that this command generated may be replaced.
void refuse_if_input(const fs::path& output, const std::set<fs::path>& inputs) {
  for (const fs::path& input : inputs) {
    if (std::error_code absent;
        fs::equivalent(output, input, absent) && !read_source(input).starts_with(generated_mark))
      throw BadInput("{} is an input, which this would replace; name another file", output.string());
  }
}

/// The rule is for the depfile's own name less ".d", spelt as given: Make compares targets as text.
void write_depfile(const Options& options, const std::set<fs::path>& inputs) {
  std::string text = make_escaped(fs::path(options.depfile).replace_extension()) + ':';
  for (const fs::path& input : inputs) text += " \\\n  " + make_escaped(fs::absolute(input));
  replace_file(options.depfile, text + '\n');
}

std::string macros_header(const Values& macros) {
  std::string text =
      "// Made by `autotune generate`: the macros that are fastest across sizes. Do not edit.\n";
  for (const auto& [name, value, cpp_name] : macros) {
    text += fmt::format("#ifndef {0}\n#define {0} {1}\n#endif\n", name,
                        cpp_name.empty() ? integer_literal(value) : cpp_name);
  }
  return text;
}

/// Returns "NAME=ID" for each variant, as AUTOTUNE_BUILD_IDS takes them. Each is followed by ",MACRO:VALUE"
/// for any tuned macro that the program does not have at the baseline's value. The flags come first, then
/// the header of macros, and then the source's defaults.
std::string build_ids(const std::deque<SourceKernel>& kernels, const std::vector<TunedVariant>& variants,
                      const Values& macros_in_header) {
  std::vector<std::string> pairs;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const Spec& spec = *variants[i].spec;
    const GpuModel gpu = kernels[i].gpu_with_code(default_gpu()).model;
    std::string& pair =
        pairs.emplace_back(fmt::format("{}={}", spec.name, build_id(kernels[i].untuned_profile(spec, gpu))));
    MacroValues macros = kernels[i].unit().macros_in_flags();
    for (const NamedValue& macro : macros_in_header) macros.emplace(macro.name, macro.text());
    macros.insert(variants[i].default_macros.begin(), variants[i].default_macros.end());
    for (const NamedValue& usual : spec.rule.macros_of(spec.baseline)) {
      if (macros.contains(usual.name) && macros[usual.name] == usual.text()) macros.erase(usual.name);
    }
    for (const auto& [name, value] : macros)
      pair += fmt::format(",{}:{}{}", name, value,
                          variants[i].block_macros.contains(name) ? sets_block_mark : "");
  }
  return fmt::format("{}", fmt::join(pairs, " "));
}

/// The names are identifiers, so they need no escaping. The last space separates them from another spec's.
std::string build_id_header(const Spec& spec, const std::string& ids) {
  return fmt::format(
      "/* Made by `autotune generate`: the build that this program holds. Do not edit. */\n"
      "#define AUTOTUNE_BUILD_ID_{} \"{} \"\n",
      split(spec.name, '.').front(), ids);
}

void print_flags(const Options& options, const Spec& spec, const KernelConfig& build) {
  std::vector<std::string> flags;
  for (const NamedValue& macro : definitions_of(spec, build))
    flags.push_back("-D" + to_string(Values{macro}));
  if (build.max_registers > 0) flags.push_back(fmt::format("--maxrregcount={}", build.max_registers));
  if (options.json) {
    print_json({{"defines", json_of(definitions_of(spec, build))}, {"flags", flags}});
  } else {
    print(fmt::format("{}\n", fmt::join(flags, " ")));
  }
}

}  // namespace

int generate(const Options& options) {
  Inputs inputs(options);
  std::deque<SourceKernel>& kernels = inputs.kernels(default_gpu());
  const std::set<fs::path> read = files_read(options, kernels);
  for (const std::string& file :
       {options.output, options.macros_output, options.build_id_output, options.depfile}) {
    require_safe_to_overwrite(file, profile_format_version);
    refuse_if_input(file, read);
  }
  warn_of_missing_profiles(options);
  const std::optional<Gpu> gpu = options.gpu.empty() ? std::nullopt : chosen_gpu(options);
  std::deque<Spec> specs;
  std::vector<TunedVariant> variants;
  for (SourceKernel& kernel : kernels) {
    const std::string& name = kernel.spec().name;
    if (split(name, '.').front() != split(kernels.front().spec().name, '.').front())
      throw BadInput("a header is for one spec; pass one --spec");
    specs.push_back(kernel.resolve_launch(gpu));
    SourceKernel::Stored stored = inputs.stored(kernel, specs.back());
    for (const SourceKernel::Stale& entry : stored.stale) {
      if (options.strict) throw Refusal("{}; tune it again on that GPU", describe_stale(name, entry));
      warn(describe_stale(name, entry) + "; it gets the baseline until it is tuned again");
    }
    const Gpu target = kernel.gpu_with_code(gpu.value_or(default_gpu()));
    kernel.require_trusted_baseline(stored, target);
    variants.push_back({&specs.back(), std::move(stored.for_lookups),
                        default_macros(specs.back(), kernel.unit().sources()), kernel.block_macros(target)});
  }
  if (options.strict) inputs.require_undamaged();

  std::vector<StoredProfile*> entries;
  std::uint64_t largest_baseline = 0;
  for (const Spec& variant : specs)
    largest_baseline = std::max<std::uint64_t>(largest_baseline, variant.baseline.block.volume());
  for (TunedVariant& variant : variants) {
    for (StoredProfile& entry : variant.entries) entries.push_back(&entry);
  }
  const BoundsByArchitecture bounds = settle_bounds(entries, largest_baseline, warn);

  const Spec& spec = specs.front();
  Values macros_in_header;
  if (options.print_defines || !options.macros_output.empty()) {
    const KernelConfig build = best_build(variants, gpu ? &gpu->model : nullptr);
    if (options.print_defines) print_flags(options, spec, build);
    if (!options.macros_output.empty()) {
      // A header cannot limit registers, so a build that needs that is left to --defines.
      macros_in_header = definitions_of(spec, build.max_registers == 0 ? build : spec.baseline);
      write_if_changed(options.macros_output, macros_header(macros_in_header));
    }
  }
  const std::string header = generate_header(variants, bounds);
  if (!options.output.empty()) write_if_changed(options.output, header);
  if (!options.build_id_output.empty())
    write_if_changed(options.build_id_output,
                     build_id_header(spec, build_ids(kernels, variants, macros_in_header)));
  // The compiles above have shown which other files the kernel is linked with.
  if (!options.depfile.empty()) write_depfile(options, files_read(options, kernels));
  if (options.print_defines) return 0;
  if (options.print_build_id) {
    const std::string ids = build_ids(kernels, variants, macros_in_header);
    print(options.json ? format_json({{"build_ids", ids}}) : ids + '\n');
  } else if (options.json) {
    print_json(options.output.empty() ? Json{{"header", header}} : Json{{"output", options.output}});
  } else if (options.output.empty()) {
    print(header);
  }
  return 0;
}

}  // namespace autotune::cli
