#pragma once

#include "core/backend.hpp"
#include "profile/journal.hpp"

namespace autotune {

/// A bench in a process that a kernel can end. It notes each launch before trying it, and never tries one
/// again that an earlier run did not come back from.
class CautiousBench final : public Bench {
 public:
  CautiousBench(Bench& bench, const Journal& journal) : bench_(bench), journal_(journal) {}

  Session open() override { return bench_.open(); }
  int load(const Image& image) override { return bench_.load(image); }
  std::vector<int> blocks_per_sm(const std::vector<Call>& calls) override {
    return bench_.blocks_per_sm(calls);
  }
  int suggested_block(const Call& call) override { return bench_.suggested_block(call); }
  double copy_bandwidth() override { return bench_.copy_bandwidth(); }
  bool is_contended() override { return bench_.is_contended(); }

  Outcome prepare(const Workload& workload) override;
  Outcome check_drift() override;
  void screen(const std::vector<Call>& calls, const std::optional<Method>& method, const Sink& sink) override;
  std::vector<Outcome> sample(const std::vector<Call>& calls, const Method& method, int rounds) override;

 private:
  Outcome attempt(const std::string& key, const std::function<Outcome()>& step);

  Bench& bench_;
  const Journal& journal_;
  std::string baseline_key_;
};

}  // namespace autotune
