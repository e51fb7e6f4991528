// A user's program: lookup_helper MODE NAME SIZE...
#include <autotune/lookup.h>

#include <atomic>
#include <clocale>
#include <cstdlib>
#include <locale>
#include <new>
#include <thread>

#include <autotune/lookup.hpp>

#include "answers.hpp"

namespace autotune::test {
namespace {

std::atomic<long> allocations;

Config ask(const Lookup& lookup, const Sizes& sizes) {
  return sizes.size() == 1 ? lookup(sizes[0]) : lookup(sizes[0], sizes[1]);
}

autotune_config look_up_in_c(const autotune_kernel* kernel, const Sizes& sizes) {
  autotune_config c;
  if (kernel == nullptr || autotune_lookup(kernel, -1, sizes.data(), static_cast<int>(sizes.size()), &c) != 0)
    throw Error(autotune_last_error());
  return c;
}

Config ask_in_c(const autotune_kernel* kernel, const Sizes& sizes) {
  const autotune_config c = look_up_in_c(kernel, sizes);
  Config config{{c.grid[0], c.grid[1], c.grid[2]},
                {c.block[0], c.block[1], c.block[2]},
                c.shared_bytes,
                static_cast<Match>(c.match)};
  config.detail.empty = c.empty != 0;
  return config;
}

/// The allocations of lookups after the first, at many sizes from the given one up.
std::string count_allocations(const char* name, Sizes sizes) {
  const Lookup lookup = find(name);
  const autotune_kernel* kernel = autotune_find(name, nullptr);
  (void)ask(lookup, sizes);
  const long before = allocations;
  if (before == 0) return "operator new is not counted";
  for (; sizes[0] < 1'000'000'000; sizes[0] += sizes[0] / 8 + 1) {
    if (ask(lookup, sizes).grid != ask(lookup.on(0), sizes).grid) return "the answers differ";
    (void)ask_in_c(kernel, sizes);
  }
  return std::to_string(allocations - before);
}

/// The answer that many threads get, which race to be the first to ask.
std::string ask_from_threads(const char* name, const Sizes& sizes) {
  std::vector<std::string> answers(16);
  std::atomic<std::size_t> ready = 0;
  std::vector<std::thread> threads;
  threads.reserve(answers.size());
  for (std::string& own : answers) {
    threads.emplace_back([&] {
      for (++ready; ready < answers.size();) std::this_thread::yield();
      const Lookup lookup = find(name);
      own = answer(ask_in_c(autotune_find(name, nullptr), sizes));
      for (int i = 0; i < 200; ++i) {
        if (answer(ask(lookup, sizes)) != own) own = "the answers differ";
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  return answers == std::vector(answers.size(), answers[0]) ? answers[0] : "the threads differ";
}

std::string run(const std::string& mode, const char* name, const Sizes& sizes) {
  if (mode == "c") return answer(ask_in_c(autotune_find(name, nullptr), sizes));
  if (mode.starts_with("from:")) return answer(ask(find(name, "", "", mode.substr(5).c_str()), sizes));
  if (mode.starts_with("build:")) return answer(ask(autotune::find(name, "", mode.substr(6)), sizes));
  if (mode.starts_with("c_build:"))
    return answer(
        ask_in_c(autotune_find_build(name, nullptr, nullptr, mode.substr(8).c_str(), nullptr), sizes));
  if (mode == "c_launch") {
    const autotune_config c = look_up_in_c(autotune_find(name, nullptr), sizes);
    return "carveout " + std::to_string(c.carveout) + ", cooperative " + std::to_string(c.cooperative);
  }
  if (mode == "c_params") {
    const auto describe = [&](const autotune_kernel* kernel) {
      const autotune_config c = look_up_in_c(kernel, sizes);
      if (autotune_config_param(&c, "absent") != nullptr)
        return std::string("a parameter that does not exist");
      return autotune_config_param(&c, "INDEX")->text +
             (' ' + std::to_string(autotune_config_param(&c, "ITEMS")->value));
    };
    return describe(autotune_find(name, nullptr)) + ", " + describe(autotune_find_with_params(name, nullptr));
  }
  if (mode.starts_with("on")) return answer(ask(find(name).on(std::stoi(mode.substr(2))), sizes));
  if (mode == "allocations") return count_allocations(name, sizes);
  if (mode == "threads") return ask_from_threads(name, sizes);
  if (mode == "locale") {
    std::locale::global(std::locale(""));
    const Lookup lookup = find(name);
    const std::string point = std::localeconv()->decimal_point;
    std::locale::global(std::locale::classic());
    return point + ' ' + answer(ask(lookup, sizes));
  }
  return answer(ask(find(name), sizes));
}

}  // namespace
}  // namespace autotune::test

[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  autotune::test::allocations.fetch_add(1, std::memory_order_relaxed);  // so as to hide no race
  return std::malloc(bytes);
}
void* operator new(std::size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  autotune::test::print_answers(
      argv + 3, [&](const auto& sizes) { return autotune::test::run(argv[1], argv[2], sizes); });
}
