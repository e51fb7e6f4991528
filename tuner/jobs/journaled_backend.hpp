#pragma once

#include "core/backend.hpp"
#include "profile/journal.hpp"

namespace autotune {

/// Wraps a Backend that runs in the user's process, which a faulty kernel can end. It records each launch
/// before trying it, and skips any launch that an earlier run started and never finished.
class JournaledBackend final : public Backend {
 public:
  JournaledBackend(Backend& backend, const Journal& journal) : backend_(backend), journal_(journal) {}

  GpuSession open() override { return backend_.open(); }
  int load(const KernelImage& image) override { return backend_.load(image); }
  std::vector<int> blocks_per_sm(const std::vector<KernelCall>& calls) override {
    return backend_.blocks_per_sm(calls);
  }
  int suggested_block(const KernelCall& call) override { return backend_.suggested_block(call); }
  double copy_bandwidth() override { return backend_.copy_bandwidth(); }
  bool is_contended() override { return backend_.is_contended(); }

  Outcome prepare(const Workload& workload) override;
  Outcome check_drift() override;
  void screen(const std::vector<KernelCall>& calls, const std::optional<TimingMethod>& method,
              const Sink& sink) override;
  std::vector<Outcome> sample(const std::vector<KernelCall>& calls, const TimingMethod& method,
                              int rounds) override;

 private:
  Outcome attempt(const std::string& key, const std::function<Outcome()>& step);

  Backend& backend_;
  const Journal& journal_;
  std::string baseline_key_;
};

}  // namespace autotune
