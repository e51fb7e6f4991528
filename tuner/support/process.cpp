#include "support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <functional>
#include <thread>

#include "support/c_strings.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/temporary_folders.hpp"

namespace autotune {
namespace {

constexpr int channel_fd = 3;

// The thread that waits for signals reads these.
std::array<std::atomic<pid_t>, 1024> live_helpers;
std::atomic<bool> is_exiting_at_once;

std::atomic<bool> has_attached_to_parent;

void replace_helper(pid_t old_pid, pid_t new_pid) {
  for (std::atomic<pid_t>& slot : live_helpers) {
    pid_t expected = old_pid;
    if (slot.compare_exchange_strong(expected, new_pid)) return;
  }
}

/// Starts `command` with `file` at each of the descriptors `as`. Other standard streams get /dev/null.
pid_t spawn(const Command& command, const Descriptor& file, const std::vector<int>& as, bool own_group) {
  std::vector<std::string> arguments = command.arguments;
  // posix_spawn can change the folder only since glibc 2.29.
  if (!command.folder.empty())
    arguments.insert(arguments.begin(), {"/bin/sh", "-c", R"(cd -P "$0" && exec "$@")",
                                         std::filesystem::absolute(command.folder)});
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!command.environment.contains({*variable, std::strcspn(*variable, "=")}))
      variables.emplace_back(*variable);
  }
  for (const auto& [name, value] : command.environment)
    variables.push_back(fmt::format("{}={}", name, value));

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int fd : as) posix_spawn_file_actions_adddup2(&actions, file.get(), fd);
  for (const int fd : {0, 1, 2}) {
    if (std::ranges::find(as, fd) == as.end())
      posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);  // This process blocks the signals that it waits for.
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | (own_group ? POSIX_SPAWN_SETPGROUP : 0));

  pid_t pid = 0;
  const int error = posix_spawnp(&pid, arguments.at(0).c_str(), &actions, &attributes,
                                 exec_strings(arguments).data(), exec_strings(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Unavailable("cannot run {}: {}", arguments[0], error_text(error));
  return pid;
}

int wait_for(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) continue;
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/// Starts a thread that calls `react` when one of the signals comes. It must be called before any other
/// thread starts.
void on_signal(const std::vector<int>& signals, const std::function<void(int signal)>& react) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  std::thread([set, react] {
    int signal = 0;
    sigwait(&set, &signal);
    react(signal);
  }).detach();
}

}  // namespace

CommandResult run(const Command& command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Unavailable("cannot make a pipe: {}", error_text());
  const Descriptor output(ends[0]);
  const pid_t pid = spawn(command, Descriptor(ends[1]), {1, 2}, false);
  std::string text = read_all(output);
  return {wait_for(pid), std::move(text)};
}

HelperProcess::HelperProcess(const Command& command) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Unavailable("cannot make a socket pair: {}", error_text());
  }
  channel_.emplace(Descriptor(ends[0]));
  pid_ = spawn(command, Descriptor(ends[1]), {channel_fd}, true);
  replace_helper(0, pid_);
}

HelperProcess::HelperProcess(pid_t pid, Descriptor socket) : pid_(pid), is_borrowed_(true) {
  if (pid <= 1 || fcntl(socket.get(), F_SETFD, FD_CLOEXEC) != 0) throw BadInput("no helper was lent");
  channel_.emplace(std::move(socket));
  replace_helper(0, pid_);
}

HelperProcess::~HelperProcess() {
  if (!is_given_back_) kill();
  replace_helper(pid_, 0);
  if (!is_borrowed_) wait_for(pid_);
  // Only its parent can wait for a process. Until it is gone, it may still hold the GPU.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (is_borrowed_ && !is_given_back_ && ::kill(pid_, 0) == 0 &&
         std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void HelperProcess::kill() const {
  // A borrowed helper that has ended may have been reaped, and its ID given to another process.
  if (!is_borrowed_ || !channel_.value().is_closed()) ::kill(-pid_, SIGKILL);
}

std::string HelperProcess::cause_of_death() {
  while (is_exiting_at_once) pause();  // exit_at_once killed the helper, so report no cause.
  kill();
  if (is_borrowed_) return "no known cause";
  siginfo_t info{};
  while (waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOWAIT) < 0 && errno == EINTR) continue;
  if (info.si_code == CLD_EXITED && info.si_status == helper_out_of_memory_status) throw std::bad_alloc();
  return fmt::format("{} {}", info.si_code == CLD_EXITED ? "exit status" : "signal", info.si_status);
}

Channel attach_to_parent() {
  int type = 0;
  socklen_t size = sizeof type;
  if (getsockopt(channel_fd, SOL_SOCKET, SO_TYPE, &type, &size) != 0 || getpgrp() != getpid()) {
    throw BadInput("this command is for autotune's own use");
  }
  has_attached_to_parent = true;
  // Kill the whole group, which includes any compiler that this helper started.
  on_signal({SIGTERM}, [](int) {
    remove_temporary_folders();
    kill(0, SIGKILL);
  });
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  fcntl(channel_fd, F_SETFD, FD_CLOEXEC);
  Channel channel{Descriptor(channel_fd)};
  if (channel.is_closed()) _exit(0);  // the parent died before prctl
  return channel;
}

bool is_helper() { return has_attached_to_parent; }

void exit_at_once(int status, std::string_view message) {
  is_exiting_at_once = true;
  for (const pid_t pid : live_helpers) {
    if (pid != 0) kill(-pid, SIGKILL);
  }
  for (const pid_t pid : live_helpers) {
    if (pid != 0) waitpid(pid, nullptr, 0);
  }
  remove_temporary_folders();
  (void)!write(STDERR_FILENO, message.data(), message.size());
  _exit(status);
}

void exit_on_interrupt(std::string_view message) {
  std::vector signals{SIGINT, SIGTERM};
  struct sigaction inherited{};
  sigaction(SIGHUP, nullptr, &inherited);
  if (inherited.sa_handler != SIG_IGN) signals.push_back(SIGHUP);  // Under nohup it stays ignored.
  on_signal(signals, [text = fmt::format("\nautotune: interrupted; {}\n", message)](int signal) {
    exit_at_once(128 + signal, text);
  });
}

}  // namespace autotune
