#include "support/foreground.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "support/c_strings.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace autotune {
namespace {

/// The signals to forward. Those of job control and of the terminal are left out, as they already reach the
/// whole process group.
sigset_t passed_on() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH, SIGURG}) sigdelset(&signals, signal);
  return signals;
}

/// Runs in the forked child, which has one thread. If exec fails, it writes the error to `failure` and exits.
[[noreturn]] void become(const Command& command, pid_t parent, const Descriptor& failure) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  for (const auto& [name, value] : command.environment) setenv(name.c_str(), value.c_str(), 1);
  std::vector<std::string> arguments = command.arguments;
  const std::vector<char*> pointers = exec_strings(arguments);
  execvp(pointers[0], pointers.data());
  write_all(failure, error_text());
  _exit(1);
}

/// A signal does not say whether it was sent to this process or to its whole group. So this keeps an idle
/// process in the group, which such a signal ends. It runs `cat`, so that a `pkill` of autotune does not hit
/// it.
class GroupWitness {
 public:
  GroupWitness() {
    std::array<int, 2> ends{-1, -1};
    (void)socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    socket_ = Descriptor(ends[0]);
    const Descriptor other_end(ends[1]);
    pid_ = fork();
    if (pid_ != 0) return;
    for (int signal = 1; signal < NSIG; ++signal) (void)std::signal(signal, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(other_end.get(), stream);
    execlp("cat", "cat", nullptr);
    _exit(1);
  }
  GroupWitness(const GroupWitness&) = delete;
  GroupWitness& operator=(const GroupWitness&) = delete;
  ~GroupWitness() { (void)finish(); }

  /// Ends the witness, and returns whether `signal` had ended it.
  bool got(int signal) {
    constexpr int patience_ms = 20;  // The sender may not have reached the witness yet.
    pollfd hang_up{socket_.get(), POLLIN, 0};
    poll(&hang_up, 1, patience_ms);
    const int status = finish();
    return WIFSIGNALED(status) && WTERMSIG(status) == signal;
  }

 private:
  int finish() {
    int status = 0;
    if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, &status, 0);
    pid_ = 0;
    return status;
  }

  Descriptor socket_;
  pid_t pid_ = 0;
};

ExitStatus wait_passing_on(pid_t child, const sigset_t& signals, std::optional<GroupWitness>& witness) {
  ExitStatus ending;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info{};
    const int signal = sigwaitinfo(&signals, &info);
    if (signal < 0 || signal == SIGCHLD) continue;
    ending.was_interrupted |= signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
    // The terminal has sent its signals to the program too, and so has whoever signals the group.
    const bool was_sent_to_group = witness.value().got(signal) && getpgid(child) == getpgrp();
    witness.emplace();
    // A hang-up goes to the session's leader.
    const bool is_ours_alone = signal == SIGHUP && getsid(0) == getpid();
    if (!was_sent_to_group && (is_ours_alone || (info.si_code != SI_KERNEL && info.si_pid != child)))
      kill(child, signal);
  }
  ending.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  ending.status = ending.signal != 0 ? 128 + ending.signal : WEXITSTATUS(status);
  return ending;
}

}  // namespace

ExitStatus run_in_foreground(const Command& command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Unavailable("cannot make a pipe: {}", error_text());
  const Descriptor failure(ends[0]);
  const sigset_t signals = passed_on();
  sigset_t original;
  pthread_sigmask(SIG_BLOCK, &signals, &original);
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);  // if it is ignored, there is no status to wait for
  const auto as_before = [&] {
    (void)std::signal(SIGCHLD, on_child);
    pthread_sigmask(SIG_SETMASK, &original, nullptr);
  };

  std::optional<GroupWitness> witness(std::in_place);
  const pid_t parent = getpid();
  pid_t child = 0;
  std::string error;
  {
    const Descriptor write_end(ends[1]);
    child = fork();
    if (child < 0) error = error_text();
    if (child == 0) {
      as_before();
      become(command, parent, write_end);
    }
  }
  error += read_all(failure);
  const ExitStatus ending = child > 0 ? wait_passing_on(child, signals, witness) : ExitStatus{};
  witness.reset();
  as_before();
  if (error.empty()) return ending;
  const std::string& program = command.arguments.front();
  std::error_code ignored;
  const bool is_here = program.find('/') == std::string::npos && fs::exists(program, ignored);
  throw BadInput("cannot run {}: {}; {}", program, error,
                 is_here ? fmt::format("for the file in this folder, write ./{}", program)
                         : "check its path and its permissions");
}

void die_of(int signal) {
  prctl(PR_SET_DUMPABLE, 0);
  (void)std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  (void)std::raise(signal);
  _exit(128 + signal);
}

}  // namespace autotune
