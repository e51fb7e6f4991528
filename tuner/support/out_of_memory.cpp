#include "support/out_of_memory.hpp"

#include <sys/mman.h>

#include <atomic>
#include <exception>
#include <istream>
#include <new>
#include <string>
#include <utility>

#include "support/errors.hpp"
#include "support/process.hpp"

namespace autotune {
namespace {

std::terminate_handler default_terminate = nullptr;

bool is_memory_short() {
  constexpr std::size_t probe_bytes = std::size_t{32} << 20U;  // a few threads' stacks
  void* const probe = mmap(nullptr, probe_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (probe == MAP_FAILED) return true;
  munmap(probe, probe_bytes);
  return false;
}

}  // namespace

void exit_when_memory_runs_out() {
  std::set_new_handler(exit_out_of_memory);
  // A thread's stack and an exception do not come from `new`, and the lack of either can end in
  // std::terminate.
  default_terminate = std::set_terminate([] {
    exit_if_memory_is_short();
    default_terminate();
  });
}

void exit_if_memory_is_short() {
  if (is_memory_short()) exit_out_of_memory();
}

void exit_out_of_memory() {
  static std::atomic<bool> is_exiting;
  thread_local bool is_cleaning_up = false;
  if (std::exchange(is_cleaning_up, true))
    throw std::bad_alloc();  // Removing the temporary folders needs memory too.
  if (is_exiting.exchange(true)) {
    while (true) pause();  // another thread is printing the message
  }
  exit_at_once(is_helper() ? helper_out_of_memory_status : BadInput::exit_status,
               "autotune: out of memory; allow it more, or give it smaller files or fewer of them\n");
}

std::size_t available_host_bytes(std::istream& meminfo) {
  std::size_t kibibytes = 0;
  for (std::string word; meminfo >> word;) {
    if (word == "MemAvailable:") meminfo >> kibibytes;
  }
  return kibibytes * 1024;
}

}  // namespace autotune
