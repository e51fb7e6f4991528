// Converts stored profiles into the tables that a lookup reads.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include <autotune/lookup.h>
#include <autotune/detail/table.hpp>

#include "profile/profile.hpp"

namespace autotune {

/// Which winners a launch site is able to use.
enum class Reach : std::uint8_t {
  plain,     // only what the baseline's own `<<< >>>` can launch
  prepared,  // also what needs a carveout or an opt-in to more shared memory
  any,       // anything within its build
};

/// Whether the `<<< >>>` that launches `baseline` can launch `launch` too, with no other change to the
/// program. `default_shared_bytes` is the dynamic shared memory that the function may have with no opt-in.
bool suits_plain_form(const LaunchRule& rule, const Launch& launch, const Launch& baseline,
                      std::int64_t default_shared_bytes);
/// The same for a stored winner, at `size`.
bool suits_plain_form(const LaunchRule& rule, const CompiledRule& formulas, const Winner& winner,
                      const Fallback& baseline, const detail::Size& size, int sm_count);

/// Returns 75 for "compute_75,sm_90". Returns 0 for autotune::tune's results, which record only the GPU's.
int virtual_architecture(const BuildFingerprint& build);

/// Owns a detail::Kernel and all that it points to.
class Tables {
 public:
  /// `baseline` is for GPUs with no entry. Its macros and register limit say which build this is.
  Tables(std::string name, const LaunchRule& rule, const KernelConfig& baseline,
         const std::vector<StoredProfile>& entries, Reach reach);
  Tables(const Tables&) = delete;
  Tables& operator=(const Tables&) = delete;

  [[nodiscard]] const detail::Kernel& kernel() const { return kernel_; }

  /// One config for each distinct block and parameters, indexed by Choice::form. The baseline comes first.
  [[nodiscard]] const std::deque<KernelConfig>& forms() const { return forms_; }
  [[nodiscard]] KernelConfig config_of(const detail::Choice& choice) const;

  /// The nodes that `rule` points to.
  [[nodiscard]] const std::vector<detail::Node>& nodes_of(const detail::Rule& rule) const;

 private:
  const CompiledRule& compiled(const LaunchRule& rule);
  detail::Table table(const GpuModel& gpu, const LaunchRule& rule, const Fallback& baseline,
                      const KernelProfile& entry);
  detail::Choice choice(const LaunchRule& rule, const Winner& winner, const KernelConfig& baseline);

  Reach reach_;
  std::deque<std::string> names_;
  std::vector<LaunchRule> rule_texts_;
  std::deque<CompiledRule> rules_;
  std::deque<KernelConfig> forms_;
  std::map<std::tuple<unsigned, unsigned, unsigned, Values>, std::size_t> form_numbers_;
  std::deque<std::vector<std::int64_t>> params_;          // by form
  std::deque<std::vector<autotune_param>> named_params_;  // by form
  std::deque<std::vector<detail::TunedSize>> sizes_;
  std::deque<std::vector<detail::Size>> slow_sizes_;
  std::vector<detail::Table> tables_;
  detail::Table untuned_{};
  detail::Kernel kernel_{};
};

}  // namespace autotune
