// Finds a wait by its name. With the prefix "shared-", its page is shared between processes.
#include "parts.h"

#include <sys/mman.h>

static const char shared[] = "shared-";

Handles handles = {.waiter_fd = -1, .waker_fd = -1, .page_fd = -1};
Page* page;

bool page_is_shared(void) { return strncmp(arguments.wait, shared, strlen(shared)) == 0; }

const Wait* chosen_wait(void) {
  const char* name = arguments.wait + (page_is_shared() ? strlen(shared) : 0);
  const Wait* tables[] = {memory_waits, descriptor_waits, process_waits};
  for (int i = 0; i < 3; i++)
    for (const Wait* wait = tables[i]; wait->name; wait++)
      if (is(name, wait->name)) return wait;
  require(false, "a known wait");
  return NULL;
}

void map_page(void) {
  int flags = (page_is_shared() ? MAP_SHARED : MAP_PRIVATE) | (handles.page_fd < 0 ? MAP_ANONYMOUS : 0);
  page = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, flags, handles.page_fd, 0);
  REQUIRE(page != MAP_FAILED);
}
