/* AUTOTUNE_BUILD_IDS says which build of each kernel a program holds, as "NAME=ID NAME=ID". A Makefile may
 * define it as what `autotune generate --build-id` prints. autotune_add_profile writes the header that is
 * included here. By hand, it is -DAUTOTUNE_BUILD_IDS='"scale=ID"'. */
#ifndef AUTOTUNE_BUILD_IDS_H
#define AUTOTUNE_BUILD_IDS_H

#ifndef AUTOTUNE_BUILD_IDS
#ifdef __has_include
#if __has_include(<autotune_build_ids.h>)
#include <autotune_build_ids.h>
#endif
#endif
#endif
#ifndef AUTOTUNE_BUILD_IDS
#define AUTOTUNE_BUILD_IDS ""
#endif

#endif
