#include "compile/source_provider.hpp"

#include <algorithm>
#include <utility>

namespace autotune {
namespace {

bool has_finished(const std::shared_future<Compiled>& compile) {
  return compile.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

}  // namespace

SourceProvider::SourceProvider(const SourceUnit& unit, const KernelConfig& baseline, CompilePool& pool,
                               CodeTarget target)
    : unit_(unit), baseline_(baseline), pool_(pool), target_(std::move(target)) {
  if (!unit.may_use_nvrtc(target_)) use_only_nvcc();
}

const std::shared_future<Compiled>& SourceProvider::submitted(const KernelConfig& config, Compiler compiler) {
  std::shared_future<Compiled>& future = functions_[{unit_.identity(config), compiler}];
  if (!future.valid()) future = unit_.compile(pool_, config, target_, compiler);
  return future;
}

bool SourceProvider::is_baseline(const KernelConfig& config) const {
  return unit_.identity(config) == unit_.identity(baseline_);
}

bool SourceProvider::compilers_agree(const KernelConfig& config) {
  const std::shared_future<Compiled>& by_nvrtc = submitted(config, Compiler::nvrtc);
  const Compiled& shipped = submitted(config, Compiler::nvcc).get();
  const KernelInfo& quick = by_nvrtc.get().kernel;
  return shipped.ok() && by_nvrtc.get().ok() && quick.code_hash == shipped.kernel.code_hash &&
         quick.parameter_bytes == shipped.kernel.parameter_bytes &&
         quick.resources == shipped.kernel.resources;
}

void SourceProvider::prefetch(const KernelConfig& config) {
  if (nvrtc_agrees_ == true || is_baseline(config) || config.bounds.are_set()) {
    (void)choice(config);
    return;
  }
  waiting_.try_emplace(unit_.identity(config), config);
  if (nvrtc_agrees_) return;
  // The two compilers usually agree, so NVRTC starts while nvcc is still compiling the baseline.
  const std::shared_future<Compiled>& first = submitted(baseline_, Compiler::nvrtc);
  if (has_finished(first) && !first.get().ok()) return use_only_nvcc();
  (void)submitted(config, Compiler::nvrtc);
}

void SourceProvider::submit_waiting() {
  if (waiting_.empty()) return;
  // NVRTC fails within moments on the host's headers, and nvcc can then start long before its baseline ends.
  if (!nvrtc_agrees_ && !submitted(baseline_, Compiler::nvrtc).get().ok()) use_only_nvcc();
  if (nvrtc_agrees_ != false) return;
  std::vector<KernelConfig> batch;
  for (const auto& [identity, config] : std::exchange(waiting_, {})) {
    if (batched_.contains(identity) || functions_.contains({identity, Compiler::nvcc})) continue;
    if (unit_.may_join_batch(config)) {
      batch.push_back(config);
    } else {
      (void)submitted(config, Compiler::nvcc);
    }
  }
  if (batch.size() <= pool_.jobs()) {
    for (const KernelConfig& config : batch) (void)submitted(config, Compiler::nvcc);
    return;
  }
  const auto results = unit_.compile_batch(pool_, batch, target_);
  for (std::size_t i = 0; i < batch.size(); ++i) batched_[unit_.identity(batch[i])] = results[i];
}

const std::shared_future<Compiled>& SourceProvider::by_nvcc(const KernelConfig& config) {
  submit_waiting();
  const auto part = batched_.find(unit_.identity(config));
  if (part == batched_.end()) return submitted(config, Compiler::nvcc);
  if (!has_finished(part->second)) return part->second;
  const std::string& check = part->second.get().batch_check;
  const bool is_usable =
      !check.empty() && check == submitted(baseline_, Compiler::nvcc).get().kernel.code_hash;
  return is_usable ? part->second : submitted(config, Compiler::nvcc);
}

const std::shared_future<Compiled>& SourceProvider::bounded_choice(const KernelConfig& config) {
  const std::string identity = unit_.identity(config);
  const Compiled& unbounded = function(with_bounds(config, {}));
  if (unit_.flags().is_relocatable || !unbounded.ok() || bounds_for_nvcc_.contains(identity))
    return submitted(config, Compiler::nvcc);
  std::shared_future<Compiled>& future = with_bounds_[identity];
  if (!future.valid()) future = unit_.recompile_with_bounds(pool_, unbounded, config.bounds, target_);
  return future;
}

bool SourceProvider::confirm_bounds(const KernelConfig& config) {
  const Compiled& quick = function(config);
  const Compiled& shipped = submitted(config, Compiler::nvcc).get();
  if (&quick == &shipped ||
      (shipped.ok() && !target_.is_jit && quick.kernel.code_hash == shipped.kernel.code_hash &&
       quick.kernel.bounds == shipped.kernel.bounds))
    return true;
  bounds_for_nvcc_.insert(unit_.identity(config));
  return false;
}

const std::shared_future<Compiled>& SourceProvider::choice(const KernelConfig& config) {
  if (config.bounds.are_set()) return bounded_choice(config);
  if (is_baseline(config)) return submitted(config, Compiler::nvcc);
  if (!nvrtc_agrees_) nvrtc_agrees_ = compilers_agree(baseline_);
  if (*nvrtc_agrees_) {
    const std::shared_future<Compiled>& quick = submitted(config, Compiler::nvrtc);
    if (!has_finished(quick) || quick.get().ok()) return quick;
  }
  return by_nvcc(config);
}

const std::shared_future<Compiled>& SourceProvider::chosen(const KernelConfig& config) {
  submit_waiting();
  choice(config).wait();
  choice(config).wait();  // NVRTC may have given way to a batch, which may now give way too.
  return choice(config);
}

bool SourceProvider::is_ready(const KernelConfig& config) {
  // NVRTC may fail just after the first `choice`. The second then switches to nvcc, which has yet to run.
  return has_finished(choice(config)) && has_finished(choice(config));
}

bool SourceProvider::confirm(std::span<const KernelConfig> configs) {
  const auto is_confirmed = [&](const KernelConfig& config) {
    return config.bounds.are_set() || &chosen(config) == &by_nvcc(config) || compilers_agree(config);
  };
  for (const KernelConfig& config : configs) (void)by_nvcc(config);
  const auto replaced = std::ranges::count_if(configs, [&](const KernelConfig& config) {
    return config.bounds.are_set() && !confirm_bounds(config);
  });
  if (std::ranges::all_of(configs, is_confirmed)) return replaced == 0;
  use_only_nvcc();
  return false;
}

}  // namespace autotune
