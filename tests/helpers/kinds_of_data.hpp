// A kernel for each kind of data that a spec can describe, with its inputs and its right answer.
#pragma once

#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "support/json.hpp"

namespace autotune::test {

struct KindOfData {
  std::string name;
  std::string source;                        // It has a kernel `k`, whose first parameter is `int n`.
  std::string arguments;                     // These follow `n` in the spec.
  std::map<std::string, std::string> files;  // They are the .npy files that the arguments name, for n = 4096.

  /// With `has_files` false, the data is made up, so that other sizes are checked too.
  [[nodiscard]] Json spec(bool has_files) const;
};

inline std::ostream& operator<<(std::ostream& stream, const KindOfData& kind) { return stream << kind.name; }

std::vector<KindOfData> kinds_of_data();

}  // namespace autotune::test
