// Prints a step every 0.1 s through a buffer that is not C's, and never flushes. Usage: steps COUNT
#include <unistd.h>

#include <iostream>
#include <string>

int main(int /*count*/, char** words) {
  std::ios::sync_with_stdio(false);
  for (int step = 1; step <= std::stoi(words[1]); ++step) {
    usleep(100000);
    std::cout << "step " << step << '\n';
  }
}
