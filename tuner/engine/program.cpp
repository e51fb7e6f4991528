#include "engine/program.hpp"

namespace autotune {

const std::shared_future<Compiled>& SourceProgram::submitted(const Setting& setting) {
  std::shared_future<Compiled>& future = functions_[unit_.identity(setting)];
  if (!future.valid()) future = unit_.compile(pool_, setting, architecture_, takes_nvrtc_);
  return future;
}

const Compiled& SourceProgram::function(const Setting& setting) {
  const Compiled& compiled = submitted(setting).get();
  takes_nvrtc_ = takes_nvrtc_ || (compiled.ok() && compiled.compiler == "NVRTC");
  return compiled;
}

bool SourceProgram::is_ready(const Setting& setting) {
  return submitted(setting).wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

}  // namespace autotune
