// Whether a stored entry is of the kernel that a program holds, as far as the files around the program tell.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "profile/lookup/source_files.hpp"
#include "profile/profile.hpp"

namespace autotune {

/// Locates the program that calls `find`. Each member may be empty.
struct Caller {
  std::filesystem::path source;  // the file that calls `find`
  std::filesystem::path binary;  // the executable or library that was compiled from it
  /// The folders from which the kernel's source is sought, best first.
  std::vector<std::filesystem::path> folders;

  /// `file` is the caller's __FILE__. Its address tells which binary calls.
  static Caller of(const char* file);
};

struct SourceCheck {
  enum class Verdict : std::uint8_t {
    same,     // its sources are there, unchanged
    unknown,  // its sources are nowhere to be found
    changed,  // its sources are there, and differ
    other,    // it is the kernel of another program
  };
  /// How far from the program the source was found. Nearer evidence overrules farther.
  enum Distance : std::uint16_t { included = 0, in_folders = 1, far = UINT16_MAX };

  Verdict verdict = Verdict::unknown;
  int distance = far;
  std::filesystem::path source;  // the file that was taken for the entry's source
  std::string reason;            // for `changed` and `other`
  std::string modified;          // for `same`: the timestamp of the latest change to a source
};

/// `name` is the kernel's name in the profile. `is_shared` says that all of a user's projects share the
/// profile folder. An entry whose source exists far from the caller then belongs to another project.
SourceCheck check_sources(const std::string& name, const KernelProfile& entry, const Caller& caller,
                          bool is_shared, SourceFiles& files);

/// The timestamp of a file's last change, or empty if there is no such file.
std::string time_modified(const std::filesystem::path& file);

}  // namespace autotune
