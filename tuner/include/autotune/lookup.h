/* The lookup, for C and for foreign function interfaces. Link autotune::lookup. No call throws.
 *
 *     const autotune_kernel* scale = autotune_find("scale", NULL);
 *     const int64_t n = 1000000;
 *     autotune_config config;
 *     if (!scale || autotune_lookup(scale, -1, &n, 1, &config) != 0) puts(autotune_last_error());
 */
#ifndef AUTOTUNE_LOOKUP_H
#define AUTOTUNE_LOOKUP_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C */
#include <autotune/build_ids.h>
#include <stddef.h>
#include <stdint.h>

/* The CMake target says where the shipped profiles are. Otherwise they are found from this header's path. */
#ifndef AUTOTUNE_INSTALLED_PROFILES
#define AUTOTUNE_INSTALLED_PROFILES __FILE__ "/../../../share/autotune/profiles"
#endif

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct autotune_kernel autotune_kernel;

typedef enum autotune_match {
  AUTOTUNE_EXACT,
  AUTOTUNE_NEAR_SIZE,
  AUTOTUNE_NEAR_GPU,
  AUTOTUNE_BASELINE
} autotune_match;

/* One of a spec's "params" or "macros", in a config. */
typedef struct autotune_param {
  const char* name;
  const char* text; /* the value as C++, such as "4" or "size_t" */
  int64_t value;    /* the number, or for a name a hash of it */
} autotune_param;

typedef struct autotune_config {
  unsigned grid[3];
  unsigned block[3];
  size_t shared_bytes;
  autotune_match match;
  int empty;       /* there is no work at this size */
  int carveout;    /* for cudaFuncAttributePreferredSharedMemoryCarveout; -1 is the driver's default */
  int cooperative; /* the spec asks for a cooperative launch */
  const autotune_param* params; /* valid until the process ends */
  int param_count;
  int reserved[3]; /* zeros: room for later fields, so that the size never changes */
} autotune_config;

/* autotune_find, with the folder of installed profiles spelt out. Either folder may be NULL. */
const autotune_kernel* autotune_find_in(const char* name, const char* profiles, const char* installed);

/* The same, for the build whose id is `build`. If that is NULL, the sources around `calling_file` and around
 * the binary that holds that text tell which entry is meant. `calling_file` may be NULL too. */
const autotune_kernel* autotune_find_build(const char* name, const char* profiles, const char* installed,
                                           const char* build, const char* calling_file);

/* As autotune::find; `profiles` may be NULL. The result is valid until the process ends. NULL on failure. */
static inline const autotune_kernel* autotune_find(const char* name, const char* profiles) {
  return autotune_find_build(name, profiles, AUTOTUNE_INSTALLED_PROFILES, AUTOTUNE_BUILD_IDS, __BASE_FILE__);
}

/* As autotune_find_build, but a lookup may then return any winner, even one with other parameters or another
 * kernel. The caller must launch the function that the config's parameters name. */
const autotune_kernel* autotune_find_build_with_params(const char* name, const char* profiles,
                                                       const char* installed, const char* build,
                                                       const char* calling_file);

/* As autotune_find, with those winners too. */
static inline const autotune_kernel* autotune_find_with_params(const char* name, const char* profiles) {
  return autotune_find_build_with_params(name, profiles, AUTOTUNE_INSTALLED_PROFILES, AUTOTUNE_BUILD_IDS,
                                         __BASE_FILE__);
}

/* The config's parameter of that name, or NULL if it has none. */
const autotune_param* autotune_config_param(const autotune_config* config, const char* name);

/* The launch for `count` sizes on `device`, or on the current one for -1. Returns 0, or -1 on failure. */
int autotune_lookup(const autotune_kernel* kernel, int device, const int64_t* sizes, int count,
                    autotune_config* config);

/* Why this thread's last failed call failed. */
const char* autotune_last_error(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
