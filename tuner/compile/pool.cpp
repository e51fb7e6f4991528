#include "compile/pool.hpp"

#include <sched.h>

#include <algorithm>

#include "compile/server.hpp"
#include "support/errors.hpp"
#include "support/hash.hpp"

namespace autotune {
namespace {

constexpr Seconds longest_compile = std::chrono::minutes(15);

unsigned usable_cores() {
  cpu_set_t cores;
  const int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return static_cast<unsigned>(std::clamp(count, 1, 64));
}

Compiled failure(std::string error) {
  Compiled compiled;
  compiled.error = std::move(error);
  return compiled;
}

}  // namespace

CompilePool::CompilePool(std::filesystem::path program, const std::filesystem::path& cache, unsigned jobs)
    : program_(std::move(program)), cache_(cache), jobs_(jobs > 0 ? jobs : usable_cores()) {}

CompilePool::~CompilePool() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    for (const HelperThread& helper_thread : helper_threads_) {
      if (helper_thread.helper) helper_thread.helper->kill();
    }
  }
  wake_.notify_all();
  for (HelperThread& helper_thread : helper_threads_) helper_thread.thread.join();
}

std::shared_future<Compiled> CompilePool::submit(const CompileRequest& request, const std::string& contents) {
  constexpr int cache_format = 8;  // Raise this when Compiled, or the code that fills it, changes.
  Job job{encode(request), {}, {}};
  job.key = hash(fmt::format("{} {} {} {}", cache_format, AUTOTUNE_VERSION, contents, job.request));
  std::shared_future<Compiled> result = job.result.get_future();
  if (const auto cached = cache_.find(job.key)) {
    job.result.set_value(decode_compiled(*cached));
    return result;
  }
  const std::scoped_lock lock(mutex_);
  queue_.push_back(std::move(job));
  if (queue_.size() > idle_ && helper_threads_.size() < jobs_) {
    HelperThread& helper_thread = helper_threads_.emplace_back();
    ++idle_;
    helper_thread.thread = std::thread([this, &helper_thread] { work(helper_thread); });
  }
  wake_.notify_one();
  return result;
}

// A helper that is killed cannot remove nvcc's files, so they go in a folder that the pool removes.
Command CompilePool::helper_command() {
  Command command{{program_, std::string(compile_server_command)}, {}, {}};
  const std::scoped_lock lock(mutex_);
  try {
    if (!scratch_) scratch_.emplace();
    command.environment["TMPDIR"] = scratch_->path();
  } catch (const BadInput&) {
    return command;  // The helper will report that it cannot make a temporary folder.
  }
  return command;
}

void CompilePool::work(HelperThread& helper_thread) {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
    if (stopping_) return;
    Job job = std::move(queue_.front());
    queue_.pop_front();
    --idle_;
    lock.unlock();
    try {
      job.result.set_value(run(helper_thread, job));
    } catch (...) {
      job.result.set_exception(std::current_exception());
    }
    lock.lock();
    ++idle_;
  }
}

Compiled CompilePool::run(HelperThread& helper_thread, const Job& job) {
  if (!helper_thread.helper) {
    auto helper = std::make_unique<HelperProcess>(helper_command());
    const std::scoped_lock lock(mutex_);
    if (stopping_) helper->kill();
    helper_thread.helper = std::move(helper);
  }
  std::string error;
  try {
    helper_thread.helper->channel().send(job.request);
    if (const auto answer = helper_thread.helper->channel().receive(longest_compile)) {
      Compiled compiled = decode_compiled(*answer);
      // A linked kernel is not cached, since the key does not cover the text of the other files.
      if (compiled.ok() && compiled.linked.paths.empty()) cache_.store(job.key, *answer);
      return compiled;
    }
    error = fmt::format("the compiler did not finish in {} s", longest_compile.count());
  } catch (const ChannelClosed&) {
    error = "the compiler crashed: " + helper_thread.helper->cause_of_death();
  }
  const std::scoped_lock lock(mutex_);
  helper_thread.helper.reset();
  return failure(error);
}

}  // namespace autotune
