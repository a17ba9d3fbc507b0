// A Monte Carlo task that writes as it goes. Usage: transport SECONDS STICKS
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

namespace {

void sample_free_path() {
  volatile double remaining = 1e17;
  for (volatile long steps = 0; remaining > 0; steps = steps + 1) remaining = remaining - 1;  // STUCK
}

}  // namespace

int main(int count, char** words) {
  if (count != 3) return 2;
  const auto length = std::chrono::duration<double>(std::stod(words[1]));
  const auto start = std::chrono::steady_clock::now();
  std::vector<double> tally(1 << 14);
  for (int batch = 0; std::chrono::steady_clock::now() - start < length; ++batch) {
    if (words[2][0] == '1' && std::chrono::steady_clock::now() - start > length / 3) sample_free_path();
    for (double& bin : tally) bin += batch;
    std::printf("batch %d\n", batch);
    std::fflush(stdout);
    usleep(20000);
  }
  std::puts("finished");
}
