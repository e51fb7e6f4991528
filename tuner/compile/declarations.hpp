// A kernel as the source declares it. Only the text has the parameters' names; the compiler gives the types.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compile/sources.hpp"

namespace autotune {

struct Declaration {
  struct Parameter {
    std::string type;
    std::string name;  // may be empty
  };

  std::string name;  // with its named namespaces
  /// For a template, these are the template parameters that have no default.
  std::optional<std::vector<Parameter>> template_parameters;
  std::vector<Parameter> parameters;

  /// "ops::add(float*, int)", which is how one overload is named.
  [[nodiscard]] std::string signature() const;
};

/// A kernel's name as the user gave it: `ops::add<half, 2>`, or `add(float*, int)` for one overload.
struct KernelName {
  std::string function;
  std::string plain;  // without template arguments
  std::optional<std::string> parameters;

  /// Throws BadInput if the text could be more than a name.
  explicit KernelName(std::string_view text);
};

std::vector<Declaration> declared_kernels(const Sources& sources);

/// Explains why the compiler could not resolve `kernel`, and what to write instead. Returns an empty string
/// if the declarations do not show why.
std::string explain_unresolved(const KernelName& kernel, const std::vector<Declaration>& declarations);

}  // namespace autotune
