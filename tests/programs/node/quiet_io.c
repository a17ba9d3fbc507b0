// Reads or writes for some seconds in a way that the process's byte counters do not show, and prints "done". With
// "hang" it then spins or waits for ever, with all its files, mappings and rings still in place.
// Usage: quiet_io CASE FILE SECONDS [hang]
#define _GNU_SOURCE
#include <aio.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE = 4096, STRIDE = 1 << 18, FILE_BYTES = 32 << 20, RING_SLOTS = 8 };
static int file;
static volatile char* mapped;
static _Alignas(PAGE) char block[PAGE];

static void check(int holds, const char* what) {
  if (holds) return;
  perror(what);
  exit(2);
}

static void map(int protection, int sharing) {
  if (mapped != NULL) return;
  mapped = mmap(NULL, FILE_BYTES, protection, sharing, file, 0);
  check(mapped != MAP_FAILED, "mmap");
  close(file);
}

static void fresh_pages(long step) {
  map(PROT_READ | PROT_WRITE, MAP_SHARED);
  mapped[step * STRIDE] = 1;
}

static void same_page(long step) {
  map(PROT_READ | PROT_WRITE, MAP_SHARED);
  mapped[FILE_BYTES - 100] = (char)step;
}

// One hot byte, in more memory than one pulse compares.
static void same_page_of_many(long step) {
  map(PROT_READ | PROT_WRITE, MAP_SHARED);
  if (step == 0) memset((char*)mapped, 1, FILE_BYTES);
  same_page(step);
}

static void mapped_input(long step) {
  map(PROT_READ, MAP_PRIVATE);
  madvise((char*)mapped, FILE_BYTES, MADV_RANDOM);
  block[0] = mapped[step * STRIDE];
}

static void brief_mappings(long step) {
  char* page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, step * STRIDE);
  check(page != MAP_FAILED, "mmap");
  *page = 1;
  munmap(page, PAGE);
}

static void linux_aio(int opcode) {
  static aio_context_t context;
  if (context == 0) check(syscall(SYS_io_setup, RING_SLOTS, &context) == 0, "io_setup");
  struct iocb request = {.aio_lio_opcode = opcode, .aio_fildes = file, .aio_buf = (size_t)block, .aio_nbytes = PAGE};
  struct iocb* requests[] = {&request};
  struct io_event event;
  check(syscall(SYS_io_submit, context, 1, requests) == 1, "io_submit");
  check(syscall(SYS_io_getevents, context, 1, 1, &event, NULL) == 1 && event.res == PAGE, "io_getevents");
}

static void aio_writes(long step) { linux_aio(IOCB_CMD_PWRITE); }

static void aio_direct_reads(long step) {
  check(fcntl(file, F_SETFL, O_DIRECT) == 0, "O_DIRECT");
  linux_aio(IOCB_CMD_PREAD);
}

// The C library's thread for it ends after an idle second, and is then never seen.
static void posix_aio_reads(long step) {
  aio_init(&(struct aioinit){.aio_threads = 1, .aio_num = 32, .aio_idle_time = -1});
  struct aiocb request = {.aio_fildes = file, .aio_buf = block, .aio_nbytes = PAGE};
  check(aio_read(&request) == 0, "aio_read");
  aio_suspend((const struct aiocb*[]){&request}, 1, NULL);
}

static int ring = -1;

static void io_uring(struct io_uring_sqe request) {
  static struct io_uring_params layout;
  static char* queues;
  static struct io_uring_sqe* requests;
  if (ring < 0) {
    check((ring = (int)syscall(SYS_io_uring_setup, RING_SLOTS, &layout)) >= 0, "io_uring_setup");
    queues = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    requests = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
  }
  const unsigned slot = (*(unsigned*)(queues + layout.sq_off.tail))++ % RING_SLOTS;
  requests[slot] = request;
  ((unsigned*)(queues + layout.sq_off.array))[slot] = slot;
  check(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1, "io_uring_enter");
  ++*(unsigned*)(queues + layout.cq_off.head);
}

static void io_uring_writes(long step) {
  io_uring((struct io_uring_sqe){.opcode = IORING_OP_WRITE, .fd = file, .addr = (size_t)block, .len = PAGE});
}

static void io_uring_reads(long step) {
  io_uring((struct io_uring_sqe){.opcode = IORING_OP_READ, .fd = file, .addr = (size_t)block, .len = PAGE});
}

static void splices(long step) {
  static int ends[2];
  static int sink;
  if (step == 0) check(pipe(ends) == 0 && (sink = open("/dev/null", O_WRONLY)) >= 0, "pipe");
  check(splice(file, NULL, ends[1], NULL, PAGE, 0) == PAGE && splice(ends[0], NULL, sink, NULL, PAGE, 0) == PAGE,
        "splice");
}

static void sendfiles(long step) { check(sendfile(file, file, &(off_t){STRIDE * 64L}, PAGE) == PAGE, "sendfile"); }

static void copies_ranges(long step) {
  check(copy_file_range(file, &(off_t){STRIDE * 64L}, file, NULL, PAGE, 0) == PAGE, "copy_file_range");
}

static void hang(void) {
  const struct __kernel_timespec moment = {.tv_nsec = 20000000};
  for (;; usleep(1000)) {
    if (mapped != NULL) block[0] = mapped[0];
    if (ring >= 0) io_uring((struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (size_t)&moment, .len = 1});
  }
}

#define CASE(name) \
  { #name, name }

int main(int count, char** words) {
  static const struct {
    const char* name;
    void (*step)(long);
  } cases[] = {CASE(fresh_pages),     CASE(same_page),      CASE(same_page_of_many), CASE(mapped_input),
               CASE(brief_mappings),  CASE(aio_writes),     CASE(aio_direct_reads),  CASE(posix_aio_reads),
               CASE(io_uring_writes), CASE(io_uring_reads), CASE(splices),           CASE(sendfiles),
               CASE(copies_ranges)};
  if (count < 4) return 2;
  const char* path = words[2];
  check((file = open(path, O_RDWR | O_CREAT, 0600)) >= 0 && pwrite(file, "", 1, FILE_BYTES - 1) == 1, path);
  for (size_t index = 0; index < sizeof cases / sizeof cases[0]; ++index) {
    if (strcmp(words[1], cases[index].name) != 0) continue;
    for (long step = 0; step < atol(words[3]) * 10; ++step, usleep(100000)) cases[index].step(step);
    puts("done");
    fflush(stdout);
    if (count > 4) hang();
    return 0;
  }
  return 2;
}
