#pragma once

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "compile/cache.hpp"
#include "compile/request.hpp"
#include "core/compiled.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace autotune {

/// Compiles kernels in parallel in helper processes, since a search may need hundreds of compiles. `submit`
/// returns a future at once. It answers from the cache if it can, and otherwise queues the request. Helpers
/// start when first needed, and any thread may submit.
///
/// A compiler that fails, crashes or hangs sets Compiled::error. Destroying the pool kills the helpers and
/// abandons the queue.
class CompilePool {
 public:
  /// `program` is the `autotune` executable. `jobs` of 0 takes the cores that this process may use.
  CompilePool(std::filesystem::path program, const std::filesystem::path& cache, unsigned jobs = 0);
  CompilePool(const CompilePool&) = delete;
  CompilePool& operator=(const CompilePool&) = delete;
  ~CompilePool();

  /// `contents` goes into the cache key, and must change whenever the source or one of its headers does.
  std::shared_future<Compiled> submit(const CompileRequest& request, const std::string& contents);

  /// Returns a future for each of `request.batch`. Those that the cache lacks are split among the free
  /// helpers.
  std::vector<std::shared_future<Compiled>> submit_batch(CompileRequest request, const std::string& contents);

  [[nodiscard]] unsigned jobs() const { return jobs_; }

 private:
  struct Answer {
    std::string key;
    std::promise<Compiled> result{};
  };
  struct Job {
    std::string request;
    std::deque<Answer> answers{};  // These are still to come. Only a batch has several.
  };
  struct HelperThread {
    std::unique_ptr<HelperProcess> helper;
    std::thread thread;
  };

  bool is_answered_by_cache(Answer& answer) const;
  void enqueue(Job job);
  Command helper_command();
  void work(HelperThread& helper_thread);
  void run(HelperThread& helper_thread, Job& job);

  std::filesystem::path program_;
  CubinCache cache_;
  unsigned jobs_;

  std::mutex mutex_;  // guards what follows, and each helper_thread's helper pointer
  std::condition_variable wake_;
  std::deque<Job> queue_;
  std::optional<TemporaryFolder> scratch_;
  std::list<HelperThread> helper_threads_;
  std::size_t idle_ = 0;
  bool stopping_ = false;
};

}  // namespace autotune
