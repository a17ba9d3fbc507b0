// The C library's names that the recorder exports may be defined by one of the job's own libraries too.
#pragma once

#ifdef __x86_64__
#define FIRST_LIBC_VERSION "GLIBC_2.2.5"
#else
#define FIRST_LIBC_VERSION "GLIBC_2.17"
#endif

// For a name that is a plain word, which a program may use for a function or variable of its own. The loader gives such
// a symbol only to callers that were linked against the C library's.
#define EXPORT_FOR_CALLERS_OF_LIBC(function, name) asm(".symver " #function ", " #name "@" FIRST_LIBC_VERSION)

namespace hangdog::recorder {

// Leaves to a later library each name that it defines, unless our function passes the call on to it. Lets dlsym() find
// the plain words that only the C library defines.
void settle_the_libc_names();

}  // namespace hangdog::recorder
