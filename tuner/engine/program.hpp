#pragma once

#include <future>
#include <map>
#include <string>

#include "compile/compiled.hpp"
#include "compile/unit.hpp"
#include "model/trial.hpp"

namespace autotune {

/// Where the function for a setting comes from.
class Program {
 public:
  virtual ~Program() = default;

  /// A hint that `function` will be asked for this setting.
  virtual void prefetch(const Setting& /*setting*/) {}
  /// Waits for it. Settings that launch one function get the same object, which lives as long as the program.
  virtual const Compiled& function(const Setting& setting) = 0;
  /// Whether `function` would not have to wait.
  virtual bool is_ready(const Setting& /*setting*/) { return true; }
  /// How many functions can be built at once.
  [[nodiscard]] virtual unsigned parallelism() const { return 1; }
};

/// A spec's source, compiled for one architecture: once for each distinct function.
class SourceProgram final : public Program {
 public:
  SourceProgram(const Unit& unit, CompilePool& pool, std::string architecture)
      : unit_(unit), pool_(pool), architecture_(std::move(architecture)) {}

  void prefetch(const Setting& setting) override { (void)submitted(setting); }
  const Compiled& function(const Setting& setting) override;
  bool is_ready(const Setting& setting) override;
  [[nodiscard]] unsigned parallelism() const override { return pool_.jobs(); }

  [[nodiscard]] const std::string& architecture() const { return architecture_; }

 private:
  const std::shared_future<Compiled>& submitted(const Setting& setting);

  const Unit& unit_;
  CompilePool& pool_;
  std::string architecture_;
  std::map<std::string, std::shared_future<Compiled>> functions_;
  bool takes_nvrtc_ = false;
};

}  // namespace autotune
