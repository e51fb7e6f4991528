// Child processes. No shell is ever involved, and no helper outlives its parent.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/channel.hpp"

namespace autotune {

struct Command {
  std::vector<std::string> arguments;
  std::filesystem::path folder;                    // empty: the current one
  std::map<std::string, std::string> environment;  // changes to this process's own
};

struct CommandResult {
  int status = 0;      // 128 + N after signal N
  std::string output;  // stdout and stderr together
};

/// Throws Unavailable if the program cannot be started.
CommandResult run(const Command& command);

/// A child that answers requests on a channel. It leads its own process group, which is killed when this
/// object, the thread that made it, or this process ends. What it prints goes nowhere.
class HelperProcess {
 public:
  explicit HelperProcess(const Command& command);
  /// Borrows a helper that the parent of this process started, and reaps.
  HelperProcess(pid_t pid, Descriptor socket);
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  ~HelperProcess();

  Channel& channel() { return *channel_; }

  /// Safe from any thread. Whoever waits on the channel sees it close.
  void kill() const;

  [[nodiscard]] bool is_borrowed() const { return is_borrowed_; }
  /// Leaves a borrowed helper running when this object ends.
  void give_back() { is_given_back_ = is_borrowed_; }

  /// After the channel has closed: how the helper ended. Throws std::bad_alloc if it ran out of memory, as
  /// that says nothing about the request that it was serving.
  std::string cause_of_death();

 private:
  pid_t pid_ = 0;
  std::optional<Channel> channel_;
  bool is_borrowed_ = false;
  bool is_given_back_ = false;
};

/// The helper's side: ties its life to its parent's, and returns the channel.
Channel attach_to_parent();

/// Whether this process has called attach_to_parent.
bool is_helper();

inline constexpr int helper_out_of_memory_status = ENOMEM;

/// Kills the helpers, removes the temporary folders, prints `message` to stderr and exits. Nothing is
/// unwound.
[[noreturn]] void exit_at_once(int status, std::string_view message);

/// Makes SIGINT, SIGTERM and SIGHUP kill the helpers, wait for them, and exit with 128 + the signal.
/// Nothing needs unwinding, because whatever autotune writes survives a kill. Call it before any thread
/// starts.
void exit_on_interrupt(std::string_view message = "finished trials are kept, and the next run resumes");

}  // namespace autotune
