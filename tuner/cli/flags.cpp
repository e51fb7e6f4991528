#include "cli/flags.hpp"

#include <fmt/format.h>

namespace autotune::cli {
namespace {

/// Wraps CLI::Range, whose own message differs from version to version.
template <class T>
CLI::Validator between(T low, T high) {
  const auto check = [=](std::string& text) {
    const bool holds = CLI::Range(low, high)(text).empty();
    return holds ? std::string() : fmt::format("expected {} to {}, not '{}'", low, high, text);
  };
  return {check, ""};
}

/// The flags of one command, in the groups that commands share.
class Flags {
 public:
  Flags(CLI::App& app, Options& options) : app_(app), o_(options) {
    flag("--json", o_.json, "Print one JSON object");
  }

  template <class T>
  CLI::Option* value(const char* names, T& target, const char* placeholder, const char* help) {
    return app_.add_option(names, target, help)->option_text(placeholder);
  }
  /// Adds a repeatable flag. Each use takes one value, which is not split.
  CLI::Option* list(const char* names, std::vector<std::string>& target, const char* placeholder,
                    const char* help) {
    return value(names, target, placeholder, help)->allow_extra_args(false);
  }
  /// Each use adds its value, after `prefix`, to nvcc's flags. They keep the order of the command line.
  void nvcc_flag(const char* names, const std::string& prefix, const char* placeholder, const char* help) {
    const auto add = [&flags = o_.flags, prefix](const std::string& text) { flags.push_back(prefix + text); };
    app_.add_option_function<std::string>(names, add, help)->option_text(placeholder)->trigger_on_parse();
  }
  CLI::Option* flag(const char* names, bool& target, const char* help) {
    return app_.add_flag(names, target, help);
  }

  Flags& kernels() {
    auto* kernel = value("--kernel", o_.kernel, "NAME",
                         "A built-in kernel; with --source a C++ name; with --spec a variant");
    auto* source = value("--source", o_.source, "FILE", "A .cu file, with the kernel's arguments guessed");
    list("--spec", o_.specs, "FILE", "A tuning spec")->excludes(source);
    if (app_.get_name() == "tune" || app_.get_name() == "check") {
      flag("--all", o_.all, "Every built-in kernel")->excludes(kernel, source, app_.get_option("--spec"));
    }
    return compiling();
  }

  Flags& compiling() {
    list("--arg", o_.arguments, "NAME[.KEY]=VALUE",
         "Change an argument: alpha=2.5, y.count=2*n, index.range=[0,100]");
    list("--set", o_.spec_overrides, "KEY=JSON",
         "Change a key of the spec: block.x=[64,128], shared_bytes=block_x*4");
    list("-I,--include", o_.include_dirs, "DIR", "An include folder");
    nvcc_flag("-D,--define", "-D", "NAME[=VALUE]", "A definition");
    nvcc_flag("--flag", "", "FLAG", "A flag for nvcc, as --flag=--use_fast_math");
    value("--flags-file", o_.flags_file, "FILE", "Flags for nvcc, one a line");
    value("--compile-commands", o_.compile_commands, "FILE", "Take the flags from a compile_commands.json");
    value("-j,--jobs", o_.jobs, "N", "Compile this many at once; by default one a core")
        ->check(between(1, 256));
    return *this;
  }

  Flags& sizes() {
    list("--size", o_.sizes, "SIZE", "1000000, 1e6, 16M, 2^24 or w=1920,h=1080");
    return *this;
  }

  Flags& profiles() {
    value("--profiles", o_.profiles, "DIR",
          "By default $AUTOTUNE_PROFILES, else $XDG_DATA_HOME/autotune/profiles");
    return *this;
  }

  Flags& gpu() {
    value("--gpu", o_.gpu, "NAME", "Reason about a GPU that need not be present: h100, a100, sm_86");
    return *this;
  }

  Flags& build(const char* help = "This build, in place of the latest; `autotune show` lists the ids") {
    value("--build", o_.build, "ID", help);
    return *this;
  }

  Flags& device() {
    if (app_.get_name() != "tune") {
      value("--device", o_.device, "N", "Which of the GPUs present")->check(between(0, 1023));
      return *this;
    }
    value("--device", o_.device, "N|all", "Which of the GPUs present, or all of them at once")
        ->transform(
            [&o = o_](const std::string& text) { return (o.all_devices = text == "all") ? "0" : text; })
        ->check(between(0, 1023));
    return *this;
  }

  Flags& timeout() {
    value("--timeout", o_.timeout, "SECONDS", "For one launch; by default 10")
        ->transform([](const std::string& text) {
          return text.substr(0, text.size() - (text.ends_with('s') ? 1 : 0));
        })
        ->check(between(0.001, 86400.0));
    return *this;
  }

  /// The flags that choose the kernels of a program.
  Flags& program() {
    auto* kernel =
        value("--kernel", o_.kernel, "PATTERN", "Take the kernels whose names hold this; * and ? are wild");
    value("--top", o_.top, "N", "Take the N kernels that cost the most; by default 8")
        ->check(between(1, 1000))
        ->excludes(kernel);
    app_.footer(
        fmt::format("The program and its arguments follow `--`, as in `autotune {} -- ./app --steps 10`.",
                    app_.get_name()));
    app_.final_callback([&o = o_, &app = app_] {
      if (app.count("--timeout") > 0) o.patience = o.timeout;
    });
    return profiles().timeout();
  }

  Flags& csv() {
    flag("--csv", o_.csv, "Print every trial as CSV")->excludes("--json");
    return *this;
  }

  Flags& sharding() {
    value("--shard", o_.shard, "I/N", "Do part I of N, from 1; `autotune merge` joins the parts");
    value("-o,--output", o_.output, "FILE", "Write the shard here")->needs("--shard");
    return *this;
  }

  Flags& searching() {
    value("--budget", o_.budget, "N|TIME", "The most that one search tries: 200 configs, or 30s");
    value("--seed", o_.seed, "N", "Of the search, and of any data that is made up")
        ->check(between(std::int64_t{0}, INT64_MAX));
    return *this;
  }

 private:
  CLI::App& app_;
  Options& o_;
};

void add_tune(Flags f, CLI::App& app, Options& o) {
  f.kernels().sizes().profiles().gpu().device().searching().timeout().sharding().csv();
  f.value("--cache", o.cache, "warm|cold", "Whether L2 holds the data; by default warm")
      ->check(CLI::IsMember({"warm", "cold"}));
  f.value("--timer", o.timer, "graph|cupti", "Events around graphs (the default), or CUPTI's records")
      ->check(CLI::IsMember({"graph", "cupti"}));
  f.flag("--require-gpu", o.require_gpu, "With no GPU, exit 3")->excludes(app.get_option("--gpu"));
  f.flag("--counters", o.counters, "Read hardware counters for the winner and the baseline");
  auto* fresh = f.flag("--fresh", o.fresh, "Use nothing that earlier runs measured");
  f.flag("--if-needed", o.if_needed, "Only the sizes that are missing or stale")->excludes(fresh);
  f.value("--capture", o.capture, "DIR", "A capture, or a folder of them")
      ->excludes("--spec", "--all", "--size");
  // Only the Python package passes these, so the help leaves them out.
  app.add_option("--lent-worker", o.lent_worker)->expected(2)->group("");
  app.add_flag("--progress-lines", o.progress_lines)->group("");
}

void add_generate(Flags f, Options& o) {
  f.kernels().profiles().gpu();
  f.value("-o,--output", o.output, "FILE", "Write the header here, if it changed");
  f.flag("--defines", o.print_defines, "Print the flags of the build that is fastest across sizes");
  f.value("--macros-output", o.macros_output, "FILE", "Write that build's macros here, as a header");
  f.flag("--build-id", o.print_build_id, "Print the id of this build, for AUTOTUNE_BUILD_IDS")
      ->excludes("--defines");
  f.value("--build-id-output", o.build_id_output, "FILE", "Write that id here, as a header");
  f.value("--depfile", o.depfile, "TARGET.d",
          "Write a Make rule for TARGET, with what the header depends on");
  f.flag("--strict", o.strict, "Fail if a profile is stale or damaged");
}

void add_prune(Flags f, Options& o) {
  f.value("--kernel,kernel", o.kernel, "NAME", "Only this kernel and its variants");
  f.list("--spec", o.specs, "FILE", "Drop the builds of this spec's kernel that are stale");
  f.build("Drop this build; `autotune show` lists the ids").compiling().profiles().gpu();
  f.value("--keep", o.keep, "N", "Drop all but the latest N builds of each kernel")
      ->check(between(0, 1'000'000))
      ->excludes("--spec", "--build");
  f.flag("-n,--dry-run", o.dry_run, "Only say what would be dropped");
}

void add_run(Flags f, CLI::App& app, Options& o) {
  f.program().searching();
  f.value("-o,--output", o.output, "FILE", "Write the result here too, as JSON");
  auto* tune = f.flag("--tune", o.tune_launches, "Capture the costliest kernels, and tune them afterwards");
  auto* apply =
      f.flag("--apply", o.apply, "Give the program the proved winners of an earlier --tune")->excludes(tune);
  f.flag("--no-measure", o.no_measure, "With --apply: time nothing, and print only warnings")
      ->needs(apply)
      ->excludes("--output", "--json");
  for (const char* name : {"--kernel", "--top", "--budget", "--seed", "--timeout"})
    app.get_option(name)->needs(tune);
}

}  // namespace

Commands add_commands(CLI::App& app, Options& options) {
  Commands commands;
  const auto add = [&](const char* name, Command command, const char* help) {
    return Flags(*commands.emplace_back(app.add_subcommand(name, help), std::move(command)).first, options);
  };
  const Flags tune_flags = add("tune", tune, "Sweep, verify, time and store (the default)");
  add_tune(tune_flags, *commands.back().first, options);
  add("list", list, "The built-in kernels, and the GPUs");
  add("show", show, "The stored profiles")
      .profiles()
      .gpu()
      .build()
      .csv()
      .value("--kernel,kernel", options.kernel, "NAME", "Only this kernel");

  Flags init_flags =
      add("init", init, "A spec, guessed from a kernel's code").compiling().sizes().gpu().device();
  init_flags.value("--source,source", options.source, "FILE", "A .cu file");
  init_flags.value("--kernel", options.kernel, "NAME", "The kernel's C++ name, if the file has several");

  init_flags
      .value("--capture", options.capture, "DIR",
             "Take the launch, the scalars and the data from this capture")
      ->excludes("--size");

  init_flags
      .flag("--tune-grid", options.tune_grid, "Make a fixed grid, with one result a block, a parameter")
      ->needs("--capture");

  Flags occupancy_flags =
      add("occupancy", occupancy, "The sweep without timing; needs no GPU").kernels().sizes().gpu().device();
  auto* registers =
      occupancy_flags
          .value("--registers", options.registers, "N", "In place of a kernel: its registers a thread")
          ->check(between(1, 255))
          ->excludes("--kernel", "--source", "--spec");
  occupancy_flags
      .value("--shared-bytes", options.shared_bytes, "SIZE", "With --registers: its shared memory a block")
      ->needs(registers);

  add("lookup", lookup, "What a program would get for a size")
      .kernels()
      .sizes()
      .profiles()
      .gpu()
      .device()
      .build("With only --kernel: the build that the program states")
      .flag("--plain", options.plain, "Only the baseline's parameters, as find and the plain form give");
  add_generate(add("generate", generate, "The C++ header for a spec"), options);
  add("check", check, "Whether the profiles of a spec, or of the built-ins, are fresh")
      .kernels()
      .profiles()
      .gpu();
  const Flags run_flags = add("run", run, "Measure, or tune, the launches of a program as it is");
  add_run(run_flags, *commands.back().first, options);
  Flags capture_flags =
      add("capture", capture, "Save real launches of a program, to tune them later").program();
  capture_flags.value("-o,--output", options.output, "DIR",
                      "Each kernel gets a folder in this one; by default captures");
  capture_flags.value("--attached", options.attached, "NAME", "Only the Python package passes this")
      ->group("");

  Flags report_flags = add("report", report, "One HTML page of what is stored").profiles().gpu().build();
  report_flags.value("--kernel,kernel", options.kernel, "NAME", "Only this kernel");
  report_flags.value("-o,--output", options.output, "FILE", "By default autotune-report.html; - is stdout");

  Flags compare_flags = add("compare", compare, "Two profiles side by side; exit 1 if the second is slower");
  compare_flags.value("--kernel", options.kernel, "NAME", "Only this kernel");
  compare_flags.value("files", options.files, "A B", "Two profiles, or two folders of them")->required();

  Flags merge_flags = add("merge", merge, "Join shards and profiles").profiles();
  merge_flags
      .value("-o,--output", options.output, "FILE", "Write the result here, not to the profile folder")
      ->excludes("--profiles");
  merge_flags.value("files", options.files, "FILE...", "Shards, profiles, or folders of them")->required();

  add_prune(add("prune", prune, "Drop old builds from the profiles, with their trials"), options);

  add("replay", replay, "Search a recorded space")
      .searching()
      .sharding()
      .csv()
      .list("file", options.files, "FILE", "A Kernel Tuner cache or T4 results")
      ->required();

  Flags import_flags =
      add("import", import_file, "Another tuner's times, or a spec from a T1 description").profiles();
  import_flags.value("--kernel", options.kernel, "NAME", "The name to give it; by default the file's own");
  import_flags.value("-o,--output", options.output, "FILE", "Write the spec here, not to stdout");
  import_flags.list("file", options.files, "FILE", "A Kernel Tuner cache, T4 results or a T1 description")
      ->required();

  Flags export_flags = add("export", export_trials, "The stored trials of a kernel, as T4 results")
                           .sizes()
                           .profiles()
                           .gpu()
                           .build();
  export_flags.value("--kernel,kernel", options.kernel, "NAME", "Which kernel, if several are stored");
  export_flags.value("-o,--output", options.output, "FILE", "Write it here, not to stdout");
  return commands;
}

}  // namespace autotune::cli
