// Reads the sources that lie around a program. It needs no compiler, and reads each file once.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace autotune {

class SourceFiles {
 public:
  struct File {
    std::filesystem::path path;  // with links followed
    std::string text;            // without carriage returns, as a profile's hashes are taken
    std::string hash;
    std::set<std::string> kernels;  // the unqualified names of the __global__ functions that it defines
  };

  /// Null if there is no such file, or it cannot be read.
  const File* read(const std::filesystem::path& path);

  /// The file, and those that it reaches by #include "..." with no include folder.
  const std::vector<const File*>& with_includes(const std::filesystem::path& path);

  /// The .cu and .cuh files of a folder.
  const std::vector<const File*>& cuda_files_in(const std::filesystem::path& folder);

  /// The device_code_hash of a binary.
  const std::string& device_code(const std::filesystem::path& binary);

 private:
  std::map<std::filesystem::path, File> files_;
  std::map<std::filesystem::path, std::vector<const File*>> includes_;
  std::map<std::filesystem::path, std::vector<const File*>> folders_;
  std::map<std::filesystem::path, std::string> device_code_;
};

}  // namespace autotune
