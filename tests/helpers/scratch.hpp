#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "support/files.hpp"

namespace autotune::test {

/// Gives a test an empty folder, and points HOME, the XDG folders and AUTOTUNE_PROFILES inside it.
class Scratch : public testing::Test {
 public:
  Scratch();
  ~Scratch() override;

  [[nodiscard]] const fs::path& folder() const { return folder_.path(); }
  [[nodiscard]] fs::path profiles() const { return folder() / "profiles"; }

  /// Makes the file `name` under folder(), and returns its whole path.
  fs::path write(const fs::path& name, std::string_view text) const;  // NOLINT(modernize-use-nodiscard)

  /// Until the end of the test. No value unsets it.
  void set_environment(const std::string& name, const std::optional<std::string>& value);

 private:
  TemporaryFolder folder_;
  std::map<std::string, std::optional<std::string>> original_;
};

}  // namespace autotune::test
