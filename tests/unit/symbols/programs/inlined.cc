namespace mesh {

volatile int cell;

template <typename T>
struct Grid {
  __attribute__((always_inline)) void touch(T value) { cell = value; }
};

__attribute__((noinline)) void refine(int level) {
  Grid<int>().touch(level);
  cell = cell + 1;
}

}  // namespace mesh

int main(int count, char**) { mesh::refine(count); }
