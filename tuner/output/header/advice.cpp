#include "output/header/advice.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <span>

#include "output/header/header.hpp"
#include "profile/lookup/tables.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

using WinnerTest = std::function<bool(const SizeResult&, const Winner&)>;

/// A winner that a program does not get.
struct MissedGain {
  const SizeResult* result = nullptr;
  const Winner* winner = nullptr;
  double factor = 1.01;  // A smaller gain is not worth a change.

  [[nodiscard]] std::string describe() const {
    return fmt::format("At {}, {} is {:.2f}x as fast as", to_string(result->size), to_string(winner->config),
                       factor);
  }
};

/// Finds the size where the first winner that `is_offered` is farthest ahead of the first that `is_served`.
MissedGain largest_gain(const KernelProfile& entry, const WinnerTest& is_offered,
                        const WinnerTest& is_served) {
  MissedGain largest;
  for (const SizeResult& result : entry.sizes) {
    const auto first = [&](const WinnerTest& test) {
      return std::ranges::find_if(result.winners, [&](const Winner& winner) { return test(result, winner); });
    };
    const auto offered = first(is_offered);
    const auto served = first(is_served);
    if (offered == result.winners.end()) continue;
    const Timing& has = served == result.winners.end() ? result.baseline : served->timing;
    if (const double factor = has.time_us / offered->timing.time_us; factor > largest.factor)
      largest = {&result, &*offered, factor};
  }
  return largest;
}

struct LaunchSite {
  std::string place = "the launch";
  bool has_lambda = false;
};

/// Finds where the sources look the kernel up or, failing that, launch it.
LaunchSite find_launch_site(const Spec& spec, const Sources& sources) {
  const std::string kernel = unqualified_name(spec.kernel);
  const std::string name = split(qualified_name(spec.name), ':').at(2);
  LaunchSite site;
  bool is_found = false;
  for (const SourceFile& file : sources.files()) {
    const std::vector<std::string_view>& tokens = file.tokens;
    for (auto at = tokens.begin(); tokens.end() - at > 2; ++at) {
      const bool is_lookup = at[0] == "tuned" && at[1] == "::" && at[2] == name;
      if (!is_lookup && (is_found || *at != kernel)) continue;
      const std::span statement(at, std::find(at, tokens.end(), ";"));
      const auto has = [&](std::initializer_list<std::string_view> run) {
        return !std::ranges::search(statement, run).empty();
      };
      if (!is_lookup && (at[1] != "<" || !has({"<", "<", "<"}))) continue;
      site = {fmt::format("{}:{}", file.path.string(), std::count(file.text.data(), at->data(), '\n') + 1),
              is_lookup && has({"(", "auto"})};
      if (is_lookup) return site;
      is_found = true;
    }
  }
  return site;
}

/// Lists the pointers among the arguments and their fields, with a comma after each.
std::string pointers_among(const std::vector<Argument>& arguments) {
  std::string text;
  for (const Argument& argument : arguments) {
    if (argument.kind == Argument::Kind::pointer || argument.is_null()) text += argument.name + ", ";
    text += pointers_among(argument.fields);
  }
  return text;
}

/// Names the lambda's parameter `c`, or `c2` and so on if that would hide a name that the launch uses.
std::string lambda_parameter(const Spec& spec) {
  std::string name = "c";
  const auto uses_name = [&](const Argument& argument) {
    return argument.name == name ||
           (argument.kind == Argument::Kind::expression && mentions(argument.value, name));
  };
  for (int number = 2; std::ranges::any_of(spec.arguments, uses_name); ++number)
    name = fmt::format("c{}", number);
  return name;
}

/// Writes a launch in the lambda form, with the kernel's name and arguments taken from the config.
std::string lambda_form(const Spec& spec) {
  const std::string config = lambda_parameter(spec);
  const auto from_config = [&](std::string_view text) {
    return replace_identifiers(text, [&](std::string_view word) {
      const bool is_tuned =
          std::ranges::count(spec.rule.params, word) + std::ranges::count(block_names, word) > 0;
      return is_tuned ? fmt::format("{}.{}", config, word) : std::string(word);
    });
  };
  std::string arguments;
  for (const Argument& argument : spec.arguments) {
    const bool is_tuned =
        argument.kind == Argument::Kind::expression && from_config(argument.value) != argument.value;
    arguments += ", " + (is_tuned ? from_config(argument.value) : argument.name);
  }
  const std::string pointers = pointers_among(spec.arguments);
  std::string text =
      fmt::format("{0}({1}, {2}[&](auto {3}) {{ {3}.launch({4}, stream{5}); }});", qualified_name(spec.name),
                  fmt::join(spec.rule.axes, ", "), pointers, config,
                  spec.alternatives.empty() ? from_config(spec.kernel) : config + ".kernel", arguments);
  if (pointers.find('.') != std::string::npos)
    text += "\n  // The pointers in a struct have the spec's names, so write them as your program does.";
  if (!spec.alternatives.empty()) return text;
  for (const NamedValue& param : spec.baseline.params) {
    if (!param.cpp_name.empty() && !spec.rule.is_macro(param.name))
      text += fmt::format("\n  // If {0} is a type, write `typename decltype({1})::{0}` for `{1}.{0}`.",
                          param.name, config);
  }
  return text;
}

std::string flags_of_build(const Spec& spec, const KernelConfig& build) {
  std::vector<std::string> flags;
  for (const NamedValue& macro : definitions_of(spec, build))
    flags.push_back("-D" + to_string(Values{macro}));
  if (build.max_registers > 0) flags.push_back(fmt::format("--maxrregcount={}", build.max_registers));
  return fmt::format("{}", fmt::join(flags, " "));
}

}  // namespace

std::vector<std::string> advice_for(const Spec& spec, const Sources& sources, const KernelProfile& entry,
                                    int sm_count) {
  const LaunchRule& rule = entry.rule;
  const CompiledRule formulas(rule);
  const Fallback& best_build = entry.tuned_build ? *entry.tuned_build : entry.baseline;
  const auto built_as = [&](const Fallback& build) -> WinnerTest {
    return [&](const SizeResult&, const Winner& winner) {
      return same_build(rule, winner.config, build.config);
    };
  };
  std::vector<std::string> advice;

  if (const LaunchBounds& bounds = best_build.config.bounds; bounds.are_set()) {
    advice.push_back(fmt::format(
        "{} is fastest across sizes with {}. AUTOTUNE_BOUNDS gives it that at the next build, and no "
        "launch of it may then have more than {} threads in a block.",
        spec.name, as_attribute(bounds), bounds.max_threads));
  }
  if (!same_build(rule, with_bounds(best_build.config, {}), entry.baseline.config)) {
    const KernelConfig& build = best_build.config;
    advice.push_back(fmt::format(
        "{} is fastest across sizes in another build. {}\n  {}", spec.name,
        build.max_registers > 0
            ? "Add these to the flags of the file or the target that compiles it:"
            : "autotune_add_profile defines its macros. With any other build system, add these to the flags, "
              "and to those of `generate --build-id` if the program calls find:",
        flags_of_build(spec, build)));
  }

  const WinnerTest is_plain = [&](const SizeResult& result, const Winner& winner) {
    return suits_plain_form(rule, formulas, winner, best_build, rule.axis_values(result.size), sm_count);
  };
  const MissedGain by_lambda = largest_gain(entry, built_as(best_build), is_plain);
  if (const LaunchSite site = find_launch_site(spec, sources);
      by_lambda.winner != nullptr && !site.has_lambda) {
    advice.push_back(
        fmt::format("{} what the plain lookup and find give {}, because it needs {}. To get it, include the "
                    "generated header and change {} to\n  {}",
                    by_lambda.describe(), spec.name,
                    same_function(rule, by_lambda.winner->config, best_build.config)
                        ? "a carveout or an opt-in to more shared memory"
                    : spec.alternatives.empty() ? "other template or kernel arguments"
                                                : "another kernel or other arguments",
                    site.place, lambda_form(spec)));
  }

  const MissedGain by_build = largest_gain(entry, [](auto&&...) { return true; }, built_as(best_build));
  if (by_build.winner != nullptr) {
    const std::string flags = flags_of_build(spec, by_build.winner->config);
    advice.push_back(fmt::format(
        "{} anything in the build that suits {} across sizes, and a program has only one. If that size "
        "matters most, keep only it in the spec's \"sizes\", tune with --fresh, and build {}{}",
        by_build.describe(), spec.name, flags.empty() ? "again." : "with\n  ", flags));
  }
  return advice;
}

}  // namespace autotune
