// On random profiles, the command, the library and a generated header give the same launches.
#include <fmt/ranges.h>

#include <random>

#include "generate/header_fixture.hpp"

namespace autotune::test {
namespace {

/// What `autotune lookup` says, as a program prints it.
std::string ask_the_command(const Lines& arguments) {
  const Ran ran = run_with({program_path(), "lookup", "--json"}, arguments, {});
  if (ran.status != 0)
    return "error: " + std::string(trim(ran.err.substr(ran.err.find("cannot be launched"))));
  const Json json = Json::parse(ran.out);
  if (json["empty"]) return "empty";
  return fmt::format("{} {} {} {}", fmt::join(json["grid"].get<std::vector<long>>(), "x"),
                     fmt::join(json["block"].get<std::vector<long>>(), "x"), json["shared_bytes"].get<long>(),
                     json["match"].get<std::string>());
}

/// Random profiles for a kernel with a parameter, and for one with two axes and two variants.
class Agreement : public Header {
 protected:
  struct Kernel {
    std::string name;
    fs::path spec;
    bool is_image;
  };

  Agreement() {
    const fs::path line = write_spec("line", R"json("kernel": "kernel<ITEMS>", "params": {"ITEMS": [1, 2, 4]},
      "threads": ["ceil_div(n, ITEMS)"], "shared_bytes": "block_x * 4", "where": ["n > 64 or block_x <= 256"])json");
    const fs::path image =
        write_spec("image", R"("kernel": "kernel<T, ITEMS>", "params": {"ITEMS": [1, 2, 4]},
      "sizes": [{"n": 100, "m": 100}], "axes": ["n", "m"], "threads": ["n", "m"],
      "variants": {"float": {"T": "float"}, "u8": {"T": "unsigned char"}})");
    kernels = {{"line", line, false}, {"image.float", image, true}, {"image.u8", image, true}};
    for (const GpuModel& gpu : {h100, a100}) {
      store(line, gpu, random_results(false));
      for (const std::size_t variant : {0, 1}) store(image, gpu, random_results(true), {}, variant);
    }
    generate(line);
    generate(image);
  }

  Lines random_sizes(bool is_image) {
    Lines sizes = is_image ? Lines{"0,5", "64,64", "4096,4096", "5,-1"} : Lines{"0", "64", "4096", "-1"};
    while (sizes.size() < 200)
      sizes.push_back(std::to_string(any_size(42)) + (is_image ? ',' + std::to_string(any_size(22)) : ""));
    return sizes;
  }

  unsigned below(unsigned limit) { return random_() % limit; }

  std::vector<Kernel> kernels;

 private:
  std::int64_t any_size(unsigned most_bits) {
    const unsigned bits = 1 + below(most_bits);
    return static_cast<std::int64_t>(random_() >> (64 - bits));
  }

  std::vector<SizeResult> random_results(bool is_image) {
    std::vector<SizeResult> results;
    for (const std::int64_t n : {64, 4096, 1 << 20}) {
      SizeResult& result =
          results.emplace_back(at(is_image ? Values{{"n", n}, {"m", n}} : Values{{"n", n}}, {}));
      for (const int items : {2 << below(2), 1}) {
        if (below(5) == 0) continue;
        const Dims block = is_image ? Dims{8U << below(4), 1U << below(5)} : Dims{32 * (1 + below(32))};
        result.winners.push_back(
            winner(block, is_image ? 0 : static_cast<int>(below(3)), {{"ITEMS", items}}));
        result.winners.back().valid_at_other_sizes = below(4) > 0;
      }
    }
    return results;
  }

  std::mt19937_64 random_{1};  // NOLINT(bugprone-random-generator-seed): the same on every run
};

TEST_F(Agreement, TheCommandTheLibraryAndTheHeaderGiveOneAnswer) {
  ASSERT_NO_FATAL_FAILURE(build(R"(
    const auto ask = [&](const auto& kernel, auto... sizes) {
      if (mode.back() != '+') return answer(kernel(sizes...));
      std::string text = "empty";
      kernel.on(0)(sizes..., [&](auto c) {
        static_assert(c.ITEMS >= 1 && c.block.x == c.block_x);
        text = c.block == static_cast<autotune::Config&>(c).block ? answer(c) : "the constant block differs";
      });
      return text;
    };
    if (mode[0] == 'l') return ask(tuned::line, s[0]);
    return mode[6] == 'f' ? ask(tuned::image::float_, s[0], s[1]) : ask(tuned::image::u8, s[0], s[1]);)"));

  std::string seen;
  for (const auto& [alias, gpu] :
       {std::pair("h100", h100), {"h100-pcie", h100_pcie}, {"a100", a100}, {"t4", t4}}) {
    for (const auto& [name, spec, is_image] : kernels) {
      SCOPED_TRACE(name + " on " + alias);
      const Lines sizes = random_sizes(is_image);
      const Lines plain = ask(gpu, sizes, name);
      const Lines any = ask(gpu, sizes, name + '+');
      ASSERT_EQ(any.size(), sizes.size());
      ASSERT_EQ(lines_of(run_helper("find", name, sizes, with_gpus({gpu})).out), plain);
      ASSERT_EQ(lines_of(run_helper("c", name, sizes, with_gpus({gpu})).out), plain);
      seen += fmt::format("{} {}", fmt::join(any, " "), any == plain ? "" : "another instantiation");

      for (const unsigned i : {below(3), 4 + below(196), 4 + below(196), 4 + below(196)}) {
        const Lines axes = split(sizes[i], ',');
        const std::string size = "n=" + axes[0] + (is_image ? ",m=" + axes[1] : "");
        const auto without_name = [](const std::string& text) {
          return text.starts_with("error") ? "error: " + text.substr(text.find("cannot be launched")) : text;
        };
        Lines arguments{"--gpu", alias, "--size", size, "--kernel", name, "--plain"};
        EXPECT_EQ(ask_the_command(arguments), without_name(plain[i])) << size;
        arguments.back() = "--spec=" + spec.string();
        EXPECT_EQ(ask_the_command(arguments), without_name(any[i])) << size;
      }
    }
  }
  EXPECT_THAT(seen, mentions("exact", "near_size", "near_gpu", "baseline", "empty", "error",
                             "another instantiation"));
}

}  // namespace
}  // namespace autotune::test
