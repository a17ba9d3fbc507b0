// Finds the definitions that this library hides from the program.
#pragma once

namespace hangdog::recorder {

// What `name` would be without this library, for code at `caller`; null if nothing.
void* find_next(const char* name, const void* caller);
bool in_same_library(const void* one, const void* other);

// A program may test a weak reference to learn whether MPI, or one call of it, is there. Sets those back to null that
// only this library answers.
void unbind_weak_references();

}  // namespace hangdog::recorder
