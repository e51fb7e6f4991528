#include "compile/pool.hpp"

#include <sched.h>

#include <algorithm>
#include <utility>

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

std::string cache_key(const std::string& contents, const std::string& request) {
  constexpr int cache_format = 9;  // Raise this when Compiled, or the code that fills it, changes.
  return hash(fmt::format("{} {} {} {}", cache_format, AUTOTUNE_VERSION, contents, request));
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
  Job job{encode(request)};
  Answer& answer = job.answers.emplace_back(Answer{cache_key(contents, job.request)});
  std::shared_future<Compiled> result = answer.result.get_future();
  if (!is_answered_by_cache(answer)) enqueue(std::move(job));
  return result;
}

std::vector<std::shared_future<Compiled>> CompilePool::submit_batch(CompileRequest request,
                                                                    const std::string& contents) {
  constexpr std::size_t largest_batch = 16;
  const std::vector<std::string> kernels = std::exchange(request.batch, {});
  const std::string shared_key = cache_key(contents, encode(request));
  std::vector<std::shared_future<Compiled>> results;
  std::deque<std::pair<std::string, Answer>> missing;
  for (const std::string& kernel : kernels) {
    Answer answer{cache_key(shared_key, kernel)};
    results.emplace_back(answer.result.get_future());
    if (!is_answered_by_cache(answer)) missing.emplace_back(kernel, std::move(answer));
  }
  std::unique_lock lock(mutex_);
  const std::size_t busy = helper_threads_.size() - idle_ + queue_.size();
  lock.unlock();
  const std::size_t free = jobs_ - std::min<std::size_t>(busy, jobs_ - 1);
  const std::size_t each = std::min((missing.size() + free - 1) / free, largest_batch);
  while (!missing.empty()) {
    Job job;
    for (request.batch.clear(); !missing.empty() && request.batch.size() < each; missing.pop_front()) {
      request.batch.push_back(missing.front().first);
      job.answers.push_back(std::move(missing.front().second));
    }
    job.request = encode(request);
    enqueue(std::move(job));
  }
  return results;
}

bool CompilePool::is_answered_by_cache(Answer& answer) const {
  const std::optional<std::string> cached = cache_.find(answer.key);
  if (cached) answer.result.set_value(decode_compiled(*cached));
  return cached.has_value();
}

void CompilePool::enqueue(Job job) {
  const std::scoped_lock lock(mutex_);
  queue_.push_back(std::move(job));
  if (queue_.size() > idle_ && helper_threads_.size() < jobs_) {
    HelperThread& helper_thread = helper_threads_.emplace_back();
    ++idle_;
    helper_thread.thread = std::thread([this, &helper_thread] { work(helper_thread); });
  }
  wake_.notify_one();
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
      run(helper_thread, job);
    } catch (...) {
      for (Answer& answer : job.answers) answer.result.set_exception(std::current_exception());
    }
    lock.lock();
    ++idle_;
  }
}

void CompilePool::run(HelperThread& helper_thread, Job& job) {
  if (!helper_thread.helper) {
    auto helper = std::make_unique<HelperProcess>(helper_command());
    const std::scoped_lock lock(mutex_);
    if (stopping_) helper->kill();
    helper_thread.helper = std::move(helper);
  }
  std::string error;
  try {
    helper_thread.helper->channel().send(job.request);
    while (const auto message = helper_thread.helper->channel().receive(longest_compile)) {
      Compiled compiled = decode_compiled(*message);
      // A linked kernel is not cached, since the key does not cover the text of the other files.
      if (compiled.ok() && compiled.linked.paths.empty()) cache_.store(job.answers.front().key, *message);
      job.answers.front().result.set_value(std::move(compiled));
      job.answers.pop_front();
      if (job.answers.empty()) return;
    }
    error = fmt::format("the compiler did not finish in {} s", longest_compile.count());
  } catch (const ChannelClosed&) {
    error = "the compiler crashed: " + helper_thread.helper->cause_of_death();
  }
  const std::scoped_lock lock(mutex_);
  helper_thread.helper.reset();
  for (Answer& answer : job.answers) answer.result.set_value(failure(error));
}

}  // namespace autotune
