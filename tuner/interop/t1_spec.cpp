#include "interop/t1_spec.hpp"

#include <cmath>

#include "interop/t1_context.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

void carry_kernel(T1Context& context) {
  const Field& kernel = context.kernel;
  context.spec["source"] = kernel.at("KernelFile").text();
  context.spec["kernel"] = replace_identifiers(kernel.at("KernelName").text(), [&](std::string_view word) {
    const std::string name(word);
    if (context.scope.unknowns.contains(name)) return context.scope.unknowns.at(name).name;
    const auto constant = context.scope.constants.find(name);
    if (constant == context.scope.constants.end()) return std::string(word);
    return constant->second.is_string() ? constant->second.get<std::string>() : constant->second.dump();
  });
  std::vector<std::string> flags;
  if (find_given(kernel, "CompilerOptions")) flags = kernel.texts("CompilerOptions");
  std::erase(flags, "");
  if (!flags.empty()) context.spec["flags"] = flags;
  if (const auto language = find_given(kernel, "Language"); language && language->text() != "CUDA")
    context.lose("Language: autotune compiles only CUDA, and this is {:.40}; port the kernel",
                 language->text());

  if (!context.source_mentions) return;
  if (context.source_mentions("kernel_tuner")) context.spec["defines"]["kernel_tuner"] = 1;
  for (const char* name : {"grid_size_x", "grid_size_y", "grid_size_z"}) {
    if (context.source_mentions(name) && context.parameter(name) == nullptr)
      context.lose("{}: Kernel Tuner defines it and autotune does not; use gridDim in the kernel", name);
  }
}

void carry_budget(T1Context& context, const Field& budget) {
  const std::string type = budget.at("Type").text();
  const double value = budget.at("BudgetValue").number();
  if (context.spec.contains("budget")) {
    context.lose("the Budget of {:.40}: a spec has one budget, and took the first", type);
  } else if (type == "ConfigurationCount" && value >= 1) {
    context.spec["budget"] = budget.at("BudgetValue").integer();
  } else if (type == "TuningDuration" && value > 0) {
    context.spec["budget"] = fmt::format("{:.0f}s", std::ceil(value));
  } else {
    context.lose("the Budget of {:.40}: a spec's is a positive count of configs, or a time", type);
  }
}

}  // namespace

T1Spec spec_from_t1(const Field& description, const SourceMentions& source_mentions) {
  T1Context context{description.at("ConfigurationSpace"), description.at("KernelSpecification"),
                    source_mentions};
  context.taken = {"block_x", "block_y",  "block_z",       "grid_x", "grid_y", "grid_z", "sm_count",
                   "waves",   "carveout", "max_registers", "and",    "or",     "not",    "if",
                   "else",    "true",     "false",         "True",   "False"};
  carry_parameters(context);
  carry_kernel(context);
  carry_launch(context);
  carry_conditions(context);
  carry_arguments(context);
  if (const auto budgets = find_given(description, "Budget")) {
    for (const Field& budget : budgets->items()) carry_budget(context, budget);
  }
  if (find_given(description, "Search")) context.lose("Search: autotune uses its own");
  context.lose_all_but(
      description, "",
      {"$schema", "General", "ConfigurationSpace", "KernelSpecification", "Budget", "Search"});
  context.lose_all_but(context.space, "", {"TuningParameters", "Conditions"});
  context.lose_all_but(context.kernel, "",
                       {"BenchmarkName", "Language", "KernelName", "KernelFile", "CompilerOptions",
                        "ProblemSize", "LocalSize", "GlobalSize", "GlobalSizeType", "GridDivX", "GridDivY",
                        "GridDivZ", "SharedMemory", "Arguments", "ReferenceArguments"});

  Json spec = Json::object();
  for (const char* key :
       {"source", "kernel", "flags", "defines", "variants", "sizes", "args", "symbols", "grid",
        "shared_bytes", "block", "params", "macros", "where", "baseline", "budget"}) {
    if (context.spec.contains(key)) spec[key] = std::move(context.spec[key]);
  }
  return {std::move(spec), std::move(context.lost)};
}

}  // namespace autotune
