// The command line as plain values. Only flags.cpp and command_line.cpp know how it is parsed.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "support/folders.hpp"

namespace autotune::cli {

struct Options {
  Installation installation;

  // Which kernels.
  std::string kernel;
  std::string source;
  std::vector<std::string> specs;
  std::string capture;  // a folder
  bool all = false;
  std::vector<std::string> sizes;
  std::vector<std::string> arguments;       // --arg
  std::vector<std::string> spec_overrides;  // --set

  // How they are compiled.
  std::vector<std::string> include_dirs;
  std::vector<std::string> flags;
  std::string flags_file;
  std::string compile_commands;
  unsigned jobs = 0;

  // Which profiles and which GPU.
  std::string profiles;
  std::string gpu;
  std::string build;  // an id
  int device = 0;
  bool all_devices = false;  // tune --device all

  // tune, replay
  std::string budget;
  std::uint64_t seed = 0;
  double timeout = 10;
  std::string cache = "warm";
  std::string timer = "graph";
  bool require_gpu = false;
  bool fresh = false;
  bool if_needed = false;
  bool counters = false;
  std::string shard;             // I/N
  std::vector<int> lent_worker;  // It is the process ID and the socket of a worker that the parent keeps.
  bool progress_lines = false;

  // run, capture
  std::vector<std::string> program;  // and its arguments
  std::string attached;  // It names the parent process, which attaches itself in place of a program.
  bool tune_launches = false;
  bool apply = false;
  bool no_measure = false;
  int top = 8;
  // The program is held at most this many seconds for a kernel, unless --timeout is given.
  double patience = 2;

  // init
  bool tune_grid = false;

  // occupancy
  int registers = 0;
  std::string shared_bytes;

  // lookup
  bool plain = false;

  // generate
  std::string macros_output;
  std::string depfile;
  bool print_defines = false;
  bool strict = false;
  bool print_build_id = false;
  std::string build_id_output;

  // prune
  int keep = -1;  // -1: not given
  bool dry_run = false;

  std::vector<std::string> files;  // positional
  std::string output;
  bool json = false;
  bool csv = false;
};

/// A command prints its results, and returns the exit status. Failures throw.
using Command = std::function<int(const Options&)>;

int tune(const Options& options);
int list(const Options& options);
int show(const Options& options);
int init(const Options& options);
int occupancy(const Options& options);
int lookup(const Options& options);
int generate(const Options& options);
int check(const Options& options);
int run(const Options& options);
int capture(const Options& options);
int report(const Options& options);
int compare(const Options& options);
int merge(const Options& options);
int prune(const Options& options);
int replay(const Options& options);
int import_file(const Options& options);
int export_trials(const Options& options);

}  // namespace autotune::cli
