#pragma once

#include <future>
#include <string>

#include "compile/declarations.hpp"
#include "compile/pool.hpp"
#include "compile/sources.hpp"
#include "compile/toolkit.hpp"
#include "model/profile.hpp"
#include "model/spec.hpp"

namespace autotune {

/// A spec's source file, read and ready to compile for any setting.
class Unit {
 public:
  /// `own_headers` is the folder that holds autotune's public headers. Throws BadInput.
  Unit(const Spec& spec, const Toolkit& toolkit, const std::filesystem::path& own_headers);

  [[nodiscard]] const Sources& sources() const { return sources_; }
  [[nodiscard]] Build fingerprint(const std::string& architecture) const;

  /// The kernel's name with the setting's values in it.
  [[nodiscard]] std::string kernel_name(const Setting& setting) const;

  /// The same for settings that compile to the same function.
  [[nodiscard]] std::string identity(const Setting& setting) const;

  std::shared_future<Compiled> compile(CompilePool& pool, const Setting& setting,
                                       const std::string& architecture, bool nvrtc_only = false) const;

  /// Throws BadInput, saying what to change, unless `compiled` is good.
  void require(const Compiled& compiled, const Setting& setting) const;

 private:
  const Spec& spec_;
  CompileRequest request_;  // all but the setting and the architecture
  Sources sources_;
  std::map<std::string, std::string> hashes_;
  std::string contents_;
};

}  // namespace autotune
