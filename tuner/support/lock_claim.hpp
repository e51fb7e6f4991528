#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <thread>

namespace autotune {

/// An exclusive lock for file systems on which `flock` is missing or does not reach other machines.
///
/// The lock is a folder with one file in it, named after the holder. It is taken by renaming such a folder
/// into place, which fails while another holder's file is there. It is freed by deleting that file. No two
/// holders have one name, so freeing a dead holder's lock can never free its successor's.
///
/// A waiter sees at once that a holder on its own machine has died. Any other holder shows that it is alive
/// by touching its file, and loses the lock if it stays silent for a whole `lease`, as one that is suspended
/// would.
class LockClaim {
 public:
  /// Waits for the lock, and calls `before_waiting` first if it has to. Throws BadInput if `folder` cannot be
  /// made.
  LockClaim(const std::filesystem::path& folder, const std::function<void()>& before_waiting,
            std::chrono::milliseconds lease = std::chrono::seconds(30));
  LockClaim(const LockClaim&) = delete;
  LockClaim& operator=(const LockClaim&) = delete;
  ~LockClaim();

  [[nodiscard]] bool is_lost() const;

 private:
  std::filesystem::path holder_file_;
  std::jthread heartbeat_;
};

}  // namespace autotune
