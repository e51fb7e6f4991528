#include "compile/source_provider.hpp"

#include <algorithm>

namespace autotune {
namespace {

bool has_finished(const std::shared_future<Compiled>& compile) {
  return compile.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

}  // namespace

SourceProgram::SourceProgram(const Unit& unit, const Setting& baseline, CompilePool& pool, CodeTarget target)
    : unit_(unit), baseline_(baseline), pool_(pool), target_(std::move(target)) {
  if (!unit.may_use_nvrtc(target_)) use_only_nvcc();
}

const std::shared_future<Compiled>& SourceProgram::submitted(const Setting& setting, Compiler compiler) {
  std::shared_future<Compiled>& future = functions_[{unit_.identity(setting), compiler}];
  if (!future.valid()) future = unit_.compile(pool_, setting, target_, compiler);
  return future;
}

bool SourceProgram::is_baseline(const Setting& setting) const {
  return unit_.identity(setting) == unit_.identity(baseline_);
}

bool SourceProgram::compilers_agree(const Setting& setting) {
  const std::shared_future<Compiled>& by_nvrtc = submitted(setting, Compiler::nvrtc);
  const Compiled& shipped = submitted(setting, Compiler::nvcc).get();
  const KernelInfo& quick = by_nvrtc.get().kernel;
  return shipped.ok() && by_nvrtc.get().ok() && quick.code_hash == shipped.kernel.code_hash &&
         quick.parameter_bytes == shipped.kernel.parameter_bytes &&
         quick.resources == shipped.kernel.resources;
}

void SourceProgram::prefetch(const Setting& setting) {
  if (nvrtc_agrees_ || is_baseline(setting)) {
    (void)choice(setting);
    return;
  }
  // The two usually agree, so NVRTC starts while nvcc is still at the baseline.
  const std::shared_future<Compiled>& first = submitted(baseline_, Compiler::nvrtc);
  if (has_finished(first) && !first.get().ok()) use_only_nvcc();
  (void)submitted(setting, nvrtc_agrees_ ? Compiler::nvcc : Compiler::nvrtc);
}

const std::shared_future<Compiled>& SourceProgram::choice(const Setting& setting) {
  if (is_baseline(setting)) return submitted(setting, Compiler::nvcc);
  if (!nvrtc_agrees_) nvrtc_agrees_ = compilers_agree(baseline_);
  if (*nvrtc_agrees_) {
    const std::shared_future<Compiled>& quick = submitted(setting, Compiler::nvrtc);
    if (!has_finished(quick) || quick.get().ok()) return quick;
  }
  return submitted(setting, Compiler::nvcc);
}

const std::shared_future<Compiled>& SourceProgram::chosen(const Setting& setting) {
  choice(setting).wait();
  return choice(setting);
}

bool SourceProgram::is_ready(const Setting& setting) {
  // NVRTC may fail between the first choice and its test, so that nvcc has yet to start.
  return has_finished(choice(setting)) && has_finished(choice(setting));
}

bool SourceProgram::confirm(std::span<const Setting> settings) {
  const auto is_confirmed = [&](const Setting& setting) {
    return &chosen(setting) == &submitted(setting, Compiler::nvcc) || compilers_agree(setting);
  };
  for (const Setting& setting : settings) (void)submitted(setting, Compiler::nvcc);
  if (std::ranges::all_of(settings, is_confirmed)) return true;
  use_only_nvcc();
  return false;
}

}  // namespace autotune
