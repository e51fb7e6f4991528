#include "support/lock_claim.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <condition_variable>
#include <fstream>
#include <iterator>
#include <mutex>
#include <random>
#include <sstream>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"

namespace autotune {
namespace {

std::string first_line(const fs::path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

/// Two processes get the same value only if each can see the other in /proc, under the same id.
std::string process_table_id() {
  utsname system{};
  uname(&system);
  std::error_code ignored;
  return hash(fmt::format("{} {} {} {}", system.nodename, first_line("/proc/sys/kernel/random/boot_id"),
                          fs::read_symlink("/proc/self/ns/pid", ignored).string(), geteuid()));
}

/// Tells a process from a later one with the same id. Empty if it has ended, or if there is no /proc.
std::string start_time(const std::string& pid) {
  constexpr std::size_t start_time_field = 19;  // counted from the state, which follows the command's name
  const std::string line = first_line(fs::path("/proc") / pid / "stat");
  std::istringstream words(line.substr(line.rfind(')') + 1));
  const std::vector<std::string> fields(std::istream_iterator<std::string>(words), {});
  return fields.size() > start_time_field && fields[0] != "Z" ? fields[start_time_field] : "";
}

/// Has the form TABLE-PID-START-RANDOM.
std::string new_holder_name() {
  const std::string pid = std::to_string(getpid());
  const std::string start = start_time(pid);
  return fmt::format("{}-{}-{}-{:x}", start.empty() ? "unknown" : process_table_id(), pid, start,
                     std::random_device()());
}

/// False if another holder has the lock.
bool try_claim(const fs::path& folder, const std::string& holder) {
  const fs::path draft = fmt::format("{}-{}", folder.string(), holder);
  struct stat parent{};
  const bool is_made = mkdir(draft.c_str(), 0777) == 0;
  // Whoever may write beside the lock may also clear a dead holder out of it.
  if (is_made && stat((draft / "..").c_str(), &parent) == 0) chmod(draft.c_str(), parent.st_mode & 02777U);
  const bool is_ready =
      is_made && Descriptor(open((draft / holder).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (is_ready && rename(draft.c_str(), folder.c_str()) == 0) return true;
  const int error = errno;
  std::error_code ignored;
  fs::remove_all(draft, ignored);
  if (is_ready && (error == ENOTEMPTY || error == EEXIST)) return false;
  throw BadInput("cannot make the lock {}: {}; its folder must be writable", folder.string(),
                 error_text(error));
}

void release(const fs::path& holder_file) {
  unlink(holder_file.c_str());
  rmdir(holder_file.parent_path().c_str());  // fails harmlessly if the next holder is already in
}

void touch_until_stopped(const std::stop_token& stop, const fs::path& file,
                         std::chrono::milliseconds interval) {
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  while (!stopped.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); }))
    utimensat(AT_FDCWD, file.c_str(), nullptr, 0);
}

/// Judges the holders of a lock that this process waits for.
class HolderWatch {
 public:
  explicit HolderWatch(std::chrono::milliseconds lease) : lease_(lease) {}

  bool is_dead(const fs::path& file) {
    std::istringstream name(file.filename());
    std::string table;
    std::string pid;
    std::string start;
    for (std::string* part : {&table, &pid, &start}) std::getline(name, *part, '-');
    if (table == own_table_) return start_time(pid) != start;

    // Opening the file makes a network file system ask its server. The machines' clocks are never compared.
    struct stat status{};
    if (fstat(Descriptor(open(file.c_str(), O_RDONLY | O_CLOEXEC)).get(), &status) != 0)
      stat(file.c_str(), &status);
    const std::string heartbeat =
        fmt::format("{} {}.{}", file.string(), status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    const auto now = std::chrono::steady_clock::now();
    if (std::exchange(last_heartbeat_, heartbeat) != heartbeat) last_change_ = now;
    return now - last_change_ > lease_;
  }

 private:
  std::chrono::milliseconds lease_;
  std::string own_table_ = process_table_id();
  std::string last_heartbeat_;
  std::chrono::steady_clock::time_point last_change_;
};

}  // namespace

LockClaim::LockClaim(const fs::path& folder, const std::function<void()>& before_waiting,
                     std::chrono::milliseconds lease)
    : holder_file_(fs::absolute(folder) / new_holder_name()) {
  constexpr std::chrono::milliseconds retry_interval(50);
  HolderWatch watch(lease);
  bool has_waited = false;
  while (!try_claim(folder, holder_file_.filename())) {
    const std::vector<fs::path> holders = list_files(folder, "");
    if (!holders.empty() && watch.is_dead(holders.front())) {
      if (unlink(holders.front().c_str()) == 0 || errno == ENOENT) continue;
      throw BadInput("the holder of the lock {} has died, and cannot be cleared: {}; delete that folder",
                     folder.string(), error_text());
    }
    if (!std::exchange(has_waited, true) && before_waiting) before_waiting();
    std::this_thread::sleep_for(retry_interval);
  }
  try {
    heartbeat_ = std::jthread(touch_until_stopped, holder_file_, lease / 10);
  } catch (...) {
    release(holder_file_);
    throw;
  }
}

LockClaim::~LockClaim() { release(holder_file_); }

bool LockClaim::is_lost() const {
  // Opening the file makes a network file system ask its server.
  return !Descriptor(open(holder_file_.c_str(), O_RDONLY | O_CLOEXEC));
}

}  // namespace autotune
