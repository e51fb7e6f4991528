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
    : unit_(unit),
      baseline_(baseline),
      pool_(pool),
      target_(std::move(target)),
      route_(unit.may_use_nvrtc(target_) ? Route::untried_nvrtc : Route::batches) {}

const std::string& SourceProvider::identity_of(const KernelConfig& config) const {
  const Dims block = unit_.compiles_block() ? config.block : Dims{};
  std::string& identity = identities_[{config.params, sides_of(block), config.max_registers, config.bounds}];
  if (identity.empty()) identity = unit_.identity(config);
  return identity;
}

bool SourceProvider::is_baseline(const KernelConfig& config) const {
  return identity_of(config) == identity_of(baseline_);
}

const std::shared_future<Compiled>& SourceProvider::compile_alone(const KernelConfig& config,
                                                                  Compiler compiler) {
  std::shared_future<Compiled>& future = functions_[{identity_of(config), compiler}];
  if (!future.valid()) future = unit_.compile(pool_, config, target_, compiler);
  return future;
}

void SourceProvider::prefetch(const KernelConfig& config) {
  if (route_ == Route::nvrtc || route_ == Route::alone || is_baseline(config) || config.bounds.are_set()) {
    (void)current_compile(config);
    return;
  }
  waiting_.try_emplace(identity_of(config), config);
  if (route_ == Route::batches) return;
  // The two compilers usually agree, so NVRTC starts while nvcc is still compiling the baseline.
  const std::shared_future<Compiled>& first = compile_alone(baseline_, Compiler::nvrtc);
  if (has_finished(first) && !first.get().ok()) {
    route_ = Route::batches;
  } else {
    (void)compile_alone(config, Compiler::nvrtc);
  }
}

void SourceProvider::prefetch_space(std::span<const KernelConfig> configs) {
  std::set<std::string_view> functions;
  for (const KernelConfig& config : configs) functions.insert(identity_of(config));
  if (!functions.empty() && functions.size() <= pool_.jobs()) route_ = Route::alone;
  if (route_ == Route::untried_nvrtc) (void)compile_alone(baseline_, Compiler::nvrtc);
  for (const KernelConfig& config : configs) prefetch(config);
}

void SourceProvider::submit_waiting() {
  if (waiting_.empty()) return;
  // NVRTC fails within moments on the host's headers, and nvcc can then start long before its baseline ends.
  if (route_ == Route::untried_nvrtc && !compile_alone(baseline_, Compiler::nvrtc).get().ok())
    route_ = Route::batches;
  if (route_ != Route::batches) return;
  std::vector<KernelConfig> batch;
  for (const auto& [identity, config] : std::exchange(waiting_, {})) {
    if (batched_.contains(identity) || functions_.contains({identity, Compiler::nvcc})) continue;
    if (unit_.may_join_batch(config)) {
      batch.push_back(config);
    } else {
      (void)compile_alone(config, Compiler::nvcc);
    }
  }
  if (batch.size() <= pool_.jobs()) {
    for (const KernelConfig& config : batch) (void)compile_alone(config, Compiler::nvcc);
    return;
  }
  const auto results = unit_.compile_batch(pool_, batch, target_);
  for (std::size_t i = 0; i < batch.size(); ++i) batched_[identity_of(batch[i])] = results[i];
}

const std::shared_future<Compiled>& SourceProvider::current_compile(const KernelConfig& config) {
  if (config.bounds.are_set()) return compile_with_bounds(config);
  if (is_baseline(config)) return compile_alone(config, Compiler::nvcc);
  if (route_ == Route::untried_nvrtc) {
    const bool agrees = matches_nvcc(compile_alone(baseline_, Compiler::nvrtc).get(), baseline_);
    route_ = agrees ? Route::nvrtc : Route::batches;
  }
  if (route_ == Route::nvrtc) {
    const std::shared_future<Compiled>& quick = compile_alone(config, Compiler::nvrtc);
    if (!has_finished(quick) || quick.get().ok()) return quick;
  }
  submit_waiting();
  if (const auto part = batched_.find(identity_of(config));
      route_ == Route::batches && part != batched_.end()) {
    if (!has_finished(part->second)) return part->second;
    const std::string& baseline_hash = part->second.get().baseline_hash_in_batch;
    if (!baseline_hash.empty() &&
        baseline_hash == compile_alone(baseline_, Compiler::nvcc).get().kernel.code_hash)
      return part->second;
  }
  return compile_alone(config, Compiler::nvcc);
}

const std::shared_future<Compiled>& SourceProvider::compile_with_bounds(const KernelConfig& config) {
  const std::string& identity = identity_of(config);
  const Compiled& unbounded = function(with_bounds(config, {}));
  if (unit_.flags().is_relocatable || !unbounded.ok() || bounds_for_nvcc_.contains(identity))
    return compile_alone(config, Compiler::nvcc);
  std::shared_future<Compiled>& future = with_bounds_[identity];
  if (!future.valid()) future = unit_.recompile_with_bounds(pool_, unbounded, config.bounds, target_);
  return future;
}

const Compiled& SourceProvider::function(const KernelConfig& config) {
  submit_waiting();
  // A quick compile that turns out unusable gives way to the function's own, which is final.
  current_compile(config).wait();
  return current_compile(config).get();
}

bool SourceProvider::is_ready(const KernelConfig& config) {
  // A quick compile may fail just after the first call has chosen it. The second then starts nvcc.
  return has_finished(current_compile(config)) && has_finished(current_compile(config));
}

bool SourceProvider::matches_nvcc(const Compiled& quick, const KernelConfig& config) {
  const Compiled& shipped = compile_alone(config, Compiler::nvcc).get();
  return &quick == &shipped ||
         (shipped.ok() && quick.ok() && quick.kernel.code_hash == shipped.kernel.code_hash &&
          quick.kernel.parameter_bytes == shipped.kernel.parameter_bytes &&
          quick.kernel.resources == shipped.kernel.resources);
}

bool SourceProvider::confirm_bounds(const KernelConfig& config) {
  const Compiled& quick = function(config);
  const Compiled& shipped = compile_alone(config, Compiler::nvcc).get();
  if (&quick == &shipped ||
      (shipped.ok() && !target_.is_jit && quick.kernel.code_hash == shipped.kernel.code_hash &&
       quick.kernel.bounds == shipped.kernel.bounds))
    return true;
  bounds_for_nvcc_.insert(identity_of(config));
  return false;
}

bool SourceProvider::confirm(std::span<const KernelConfig> configs) {
  for (const KernelConfig& config : configs) (void)compile_alone(config, Compiler::nvcc);
  const auto replaced = std::ranges::count_if(configs, [&](const KernelConfig& config) {
    return config.bounds.are_set() && !confirm_bounds(config);
  });
  const auto is_confirmed = [&](const KernelConfig& config) {
    return config.bounds.are_set() || matches_nvcc(function(config), config);
  };
  if (std::ranges::all_of(configs, is_confirmed)) return replaced == 0;
  route_ = route_ == Route::batches ? Route::alone : Route::batches;
  return false;
}

}  // namespace autotune
