#pragma once

#include "engine/engine_fixture.hpp"
#include "output/terminal.hpp"
#include "profile/lookup/tables.hpp"

#include <autotune/detail/select.hpp>

namespace autotune::test {

/// Tunes on the scripted GPU, and asks what a lookup then serves.
class Winners : public EngineFixture {
 protected:
  /// The setting that a program gets.
  std::string served(const KernelProfile& entry, std::int64_t size, Reach reach = Reach::any) const {
    const GpuModel& gpu = backend.session.gpu.model;
    const Tables tables("k", entry.rule, entry.tuned_build.value_or(entry.baseline).config, {{gpu, entry}},
                        reach);
    const detail::DeviceTable target = detail::target_for(tables.kernel(), gpu);
    return to_string(tables.config_of(*detail::select(target, {size}).detail.choice));
  }

  Config config_at(const KernelProfile& entry, std::int64_t size) const {
    const GpuModel& gpu = backend.session.gpu.model;
    const Tables tables("k", entry.rule, entry.baseline.config, {{gpu, entry}}, Reach::any);
    return detail::select(detail::target_for(tables.kernel(), gpu), {size});
  }

  void wrong_where(const std::function<bool(const Launched&)>& is_wrong) {
    backend.status = [is_wrong](const Launched& run) { return is_wrong(run) ? Status::wrong : Status::ok; };
  }
};

}  // namespace autotune::test
