#include "cli/inputs.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "capture/capture_file.hpp"
#include "cli/output.hpp"
#include "cli/overrides.hpp"
#include "compile/commands.hpp"
#include "compile/parameter_inference.hpp"
#include "compile/spec_inference.hpp"
#include "core/architectures.hpp"
#include "gpu/query.hpp"
#include "jobs/captured_spec.hpp"
#include "jobs/spec_validation.hpp"
#include "profile/profile_json.hpp"
#include "spec/open_fields.hpp"
#include "spec/spec_file.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace autotune::cli {
namespace {

constexpr std::string_view spec_suffix = ".tune.json";

/// Keeps the kernel or the variant that `name` means.
void narrow(std::vector<Spec>& specs, const std::string& name) {
  const std::vector<std::string> names = names_in(specs, &Spec::name);
  std::erase_if(specs, [&](const Spec& spec) {
    return spec.name != name && std::ranges::count(split(spec.name, '.'), name) == 0;
  });
  if (specs.empty()) throw BadInput("the spec has no kernel or variant '{}'; {}", name, suggest(name, names));
}

/// Reads --size in the variables of an inferred spec. A variable that it does not name is left as it is.
Json guessed_sizes(const Json& guessed, const std::vector<std::string>& texts) {
  constexpr std::int64_t open = -1;
  Spec outline;
  outline.name = guessed["name"];
  Values& usual = outline.sizes.emplace_back();
  for (const auto& [name, value] : guessed["sizes"][0].items())
    usual.push_back({name, is_open(value) ? open : value.get<std::int64_t>()});
  outline.rule.axes = guessed.value("axes", names_of(usual));
  Json sizes = Json::array();
  for (const std::string& text : texts) {
    Json size = json_of(outline.complete(parse_size(text)));
    std::replace(size.begin(), size.end(), Json(open), Json(open_mark));
    if (std::ranges::find(sizes, size) == sizes.end()) sizes.push_back(size);
  }
  return sizes;
}

/// Returns the values that --set gives each parameter in the kernel's name.
std::vector<Values> template_choices(const std::string& kernel, const Json& spec_overrides) {
  std::vector<Values> choices;
  const auto params = Field(spec_overrides, "--set").find("params");
  if (!params || !params->json().is_object()) return choices;
  for (const auto& [name, unused] : params->json().items()) {
    if (!mentions(kernel, name)) continue;
    Values values;
    for (const Field& value : params->items(name)) {
      values.push_back(value.json().is_boolean() ? NamedValue{name, 0, value.json().dump()}
                                                 : read_parameter_value(name, value));
    }
    if (!values.empty()) choices.push_back(std::move(values));
  }
  return choices;
}

std::string instance_name(const std::string& kernel, const Values& arguments) {
  return replace_identifiers(kernel, [&](std::string_view word) {
    const auto argument = std::ranges::find(arguments, word, &NamedValue::name);
    return argument == arguments.end() ? std::string(word) : argument->text();
  });
}

Capture only_capture(const fs::path& folder) {
  std::vector<Capture> captures = open_captures(folder);
  if (captures.size() == 1) return std::move(captures.front());
  throw BadInput("{} holds {} captures; name one, such as {}", folder.string(), captures.size(),
                 (folder / captures.front().folder.filename()).string());
}

/// An unused parameter only multiplies the space. The usual cause is a macro that was listed as a parameter.
void warn_of_unused_parameters(const std::vector<Spec>& variants, const std::string& origin) {
  std::map<std::string, std::size_t> counts;
  for (const Spec& spec : variants) {
    for (const std::string& name : unused_parameters(spec)) {
      if (++counts[name] < variants.size()) continue;
      warn(
          fmt::format("{}: nothing uses the parameter '{}'; name it in \"kernel\" or in an expression, move "
                      "it to \"macros\" if the source reads it, or remove it",
                      origin, name));
    }
  }
}

}  // namespace

Compilers& Inputs::compilers() {
  if (compilers_) return *compilers_;
  const std::string& nvcc = compilers_.emplace(options_.installation, options_.jobs).toolkit.nvcc;
  for (const char* variable : {"CUDACXX", "CUDA_HOME", "CUDA_PATH"}) {
    const fs::path value = environment(variable);
    if (std::error_code ignored; value.is_absolute() && !fs::exists(value, ignored)) {
      warn(fmt::format("{} is {}, which does not exist; compiling with {}", variable, value.string(), nvcc));
    }
  }
  return *compilers_;
}

Compilers* Inputs::compilers_for(const Capture& capture) try {
  return capture.function_shared_limit ? nullptr : &compilers();
} catch (const Unavailable&) {
  return nullptr;
}

CompileOptions Inputs::compile_options(const std::string& source) const {
  CompileOptions options;
  if (!options_.compile_commands.empty()) options = options_from_database(options_.compile_commands, source);
  if (!options_.flags_file.empty()) options.append(options_from_file(options_.flags_file, source));
  CompileOptions given = options_of_words(options_.flags, fs::current_path());
  for (const std::string& folder : options_.include_dirs) given.include_dirs.push_back(fs::absolute(folder));
  options.append(given);
  return options;
}

Json Inputs::guessed_spec(const Gpu& gpu) {
  const CompileOptions options = compile_options(options_.source);
  Options only_settings;
  only_settings.spec_overrides = options_.spec_overrides;
  Json spec_overrides = Json::object();
  apply_overrides(only_settings, spec_overrides);
  const auto renamed = Field(spec_overrides, "--set").find("kernel");
  const std::string kernel = renamed ? renamed->text() : options_.kernel;
  std::vector<std::string> named_sizes;
  for (const std::string& text : options_.sizes)
    std::ranges::copy(names_of(parse_size(text)), std::back_inserter(named_sizes));
  std::vector<Values> choices = template_choices(kernel, spec_overrides);
  for (Values& values : choices) {
    if (!options_.capture.empty()) values.resize(1);  // A capture shows the launch of one instance only.
  }
  Json spec = infer_with_parameters(choices, [&](const Values& arguments) {
    const InferenceRequest request{options_.source, instance_name(kernel, arguments), options, named_sizes};
    return options_.capture.empty()
               ? infer_spec(compilers(), request, gpu).json
               : spec_from_capture(compilers(), request, only_capture(options_.capture), gpu);
  });
  if (!kernel.empty()) spec["kernel"] = kernel;
  if (!options_.sizes.empty()) spec["sizes"] = guessed_sizes(spec, options_.sizes);
  if (!options.flags.empty()) spec["flags"] = options.flags;
  for (const std::string& folder : options.include_dirs)
    spec["include_dirs"].push_back(fs::proximate(folder));
  apply_overrides(options_, spec);
  return spec;
}

std::vector<Spec> Inputs::read_spec(const fs::path& file) const {
  Json document = read_json(file, max_spec_bytes);
  apply_overrides(options_, document);
  std::vector<Spec> specs = parse_spec(document, file.parent_path(), file);
  for (Spec& spec : specs) spec.options.append(compile_options(spec.source));
  warn_of_unused_parameters(specs, file);
  return specs;
}

std::vector<Spec> Inputs::specs(const Gpu& gpu) {
  if (!options_.source.empty()) {
    const Json guessed = guessed_spec(gpu);
    note(
        fmt::format("Guessed from the kernel's code; change it with --arg and --set, or save it with "
                    "`autotune init`:\n{}",
                    format_json(guessed)));
    std::vector<Spec> specs = parse_spec(guessed, fs::current_path(), "the guessed spec");
    warn_of_unused_parameters(specs, "the guessed spec");
    return specs;
  }
  std::vector<std::string> files = options_.specs;
  const std::vector<std::string> built_in = built_in_names(options_.installation);
  if (options_.all) {
    for (const std::string& name : built_in) files.push_back(built_in_spec(options_.installation, name));
    if (files.empty())
      throw Unavailable("{} has no built-in kernels; install autotune again",
                        options_.installation.kernels().string());
  } else if (files.empty()) {
    if (options_.kernel.empty())
      throw BadInput("name a kernel with --kernel, --source or --spec; `autotune --help` has examples");
    const std::string name = split(options_.kernel, '.').front();
    if (std::ranges::count(built_in, name) == 0) {
      throw BadInput("there is no built-in kernel '{}'; {} For a kernel of your own, add --source or --spec.",
                     name, suggest(name, built_in) + (suggest(name, built_in).ends_with('?') ? "" : "."));
    }
    files.push_back(built_in_spec(options_.installation, name));
  }
  std::vector<Spec> specs;
  std::set<std::string> names;
  for (const std::string& file : files) {
    for (Spec& spec : read_spec(file)) {
      if (!names.insert(spec.name).second)
        throw BadInput("two specs are named '{}'; change the \"name\" in {}", spec.name, file);
      specs.push_back(std::move(spec));
    }
  }
  if (!options_.kernel.empty()) narrow(specs, options_.kernel);
  return specs;
}

std::deque<SourceKernel>& Inputs::kernels(const Gpu& gpu) {
  if (!kernels_.empty()) return kernels_;
  for (Spec& spec : specs(gpu)) kernels_.emplace_back(std::move(spec), compilers());
  return kernels_;
}

SourceKernel& Inputs::kernel(const Gpu& gpu) {
  if (kernels(gpu).size() == 1) return kernels_.front();
  const auto names = names_in(kernels_, [](const SourceKernel& variant) { return variant.spec().name; });
  throw BadInput("this takes one kernel; pick it with --kernel, from {}", fmt::join(names, ", "));
}

std::vector<Values> Inputs::sizes(const Spec& spec) const {
  if (options_.sizes.empty()) return spec.sizes;
  std::vector<Values> sizes;
  std::map<detail::Size, Values> seen;
  for (const std::string& text : options_.sizes) {
    const Values size = spec.complete(parse_size(text));
    const auto [twin, is_new] = seen.try_emplace(spec.rule.axis_values(size), size);
    if (is_new) {
      sizes.push_back(size);
    } else if (twin->second != size) {
      throw BadInput("a lookup could not tell {} from {}; keep one, or add to the spec's \"axes\"",
                     to_string(size), to_string(twin->second));
    }
  }
  return sizes;
}

const ProfileFolder& Inputs::own_profiles() {
  if (own_) return *own_;
  return own_.emplace(profile_folder(options_.profiles), [this](const std::string& damage) {
    is_damaged_ = true;
    warn(damage);
  });
}

void Inputs::require_undamaged() const {
  if (!is_damaged_) return;
  throw BadInput("not all of {} could be read; repair or remove what the warning names",
                 profile_folder(options_.profiles).string());
}

const ProfileFolder& Inputs::installed_profiles() {
  if (!installed_) installed_.emplace(options_.installation.profiles(), warn);
  return *installed_;
}

SourceKernel::Stored Inputs::stored(const SourceKernel& kernel, const Spec& resolved) {
  return kernel.stored(resolved, own_profiles(), installed_profiles());
}

std::vector<std::string> built_in_names(const Installation& installation) {
  std::vector<std::string> names;
  for (const fs::path& file : list_files(installation.kernels(), spec_suffix))
    names.push_back(file.stem().stem());
  return names;
}

fs::path built_in_spec(const Installation& installation, const std::string& name) {
  return installation.kernels() / (name + std::string(spec_suffix));
}

Budget budget_of(const Options& options, const Spec& spec) {
  return options.budget.empty() ? spec.budget : parse_budget(options.budget);
}

std::optional<Gpu> chosen_gpu(const Options& options) {
  if (!options.gpu.empty()) return describe_gpu(options.gpu);
  std::vector<Gpu> gpus;
  try {
    gpus = device::visible_gpus();
  } catch (const Unavailable&) {
    return std::nullopt;
  }
  return device::pick(gpus, options.device);
}

void warn_of_missing_profiles(const Options& options) {
  if (std::error_code ignored; options.profiles.empty() || fs::exists(options.profiles, ignored)) return;
  warn(fmt::format("the profile folder {} does not exist; tuning makes it, unless the name is wrong",
                   options.profiles));
}

Gpu default_gpu() { return describe_gpu("h100"); }

std::string describe_stale(const std::string& name, const SourceKernel::Stale& stale) {
  return fmt::format("{} on {} is stale: {}", name, stale.stored.gpu.name, fmt::join(stale.reasons, "; "));
}

}  // namespace autotune::cli
