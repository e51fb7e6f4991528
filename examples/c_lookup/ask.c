/* Plain C: asks the shipped profiles how to launch the built-in kernel `add`. */
#include <autotune/lookup.h>
#include <stdio.h>

int main(void) {
  const autotune_kernel* add = autotune_find("builtin::add", NULL);
  const int64_t n = 1000000;
  autotune_config c;
  if (add == NULL || autotune_lookup(add, -1, &n, 1, &c) != 0) {
    puts(autotune_last_error());
    return 1;
  }
  printf("%u blocks of %u threads\n", c.grid[0], c.block[0]);
  return 0;
}
