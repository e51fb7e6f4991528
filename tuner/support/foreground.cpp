#include "support/foreground.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "support/c_strings.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace autotune {
namespace {

/// The signals to forward. Job-control signals are left out, as they already reach the whole process group.
sigset_t passed_on() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT}) sigdelset(&signals, signal);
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

ExitStatus wait_passing_on(pid_t child, const sigset_t& signals) {
  ExitStatus ending;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info{};
    const int signal = sigwaitinfo(&signals, &info);
    if (signal < 0 || signal == SIGCHLD) continue;
    ending.was_interrupted |= signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
    // The terminal has sent its signals to the program too, and so has a program that signals its own group.
    const bool is_ours_alone =
        signal == SIGHUP && getsid(0) == getpid();  // a hang-up goes to the session's leader
    if (is_ours_alone || (info.si_code != SI_KERNEL && info.si_pid != child)) kill(child, signal);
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
  const ExitStatus ending = child > 0 ? wait_passing_on(child, signals) : ExitStatus{};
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
