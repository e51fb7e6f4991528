#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>

#include "checkout.hpp"
#include "gpu.hpp"
#include "support/json.hpp"

namespace autotune::benchmarks {

/// A new temporary folder with one profile, which holds the shipped entry of `add` under many names.
class CopiedProfile {
 public:
  explicit CopiedProfile(int kernels) {
    const std::filesystem::path shipped = shipped_profile();
    auto profile = nlohmann::ordered_json::parse(std::ifstream(shipped));
    const auto entry = profile.at("kernels").at("add");
    profile["kernels"].clear();
    for (int i = 0; i < kernels; ++i) profile["kernels"][name(i)] = entry;

    folder_ = std::filesystem::temp_directory_path() / "autotune-benchmark-XXXXXX";
    if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot create " + folder_);
    std::ofstream(folder_ / shipped.filename()) << format_json(profile);
  }
  ~CopiedProfile() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }
  CopiedProfile(const CopiedProfile&) = delete;
  CopiedProfile& operator=(const CopiedProfile&) = delete;

  [[nodiscard]] const std::string& folder() const { return folder_; }
  static std::string name(int index) { return "add_" + std::to_string(index); }

 private:
  /// The one for the GPU present, or else any.
  static std::filesystem::path shipped_profile() {
    std::filesystem::path chosen;
    for (const auto& file : std::filesystem::directory_iterator(checkout() / "profiles")) {
      if (file.path().extension() != ".json") continue;
      chosen = file;
      if (nlohmann::json::parse(std::ifstream(chosen)).at("gpu").at("name") == gpu_name()) break;
    }
    if (chosen.empty())
      throw std::runtime_error("profiles/ is empty; run `autotune --kernel add --profiles profiles`");
    return chosen;
  }

  std::string folder_;
};

}  // namespace autotune::benchmarks
