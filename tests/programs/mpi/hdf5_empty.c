// The last rank has no rows, and so leaves a collective write out. With an argument it selects nothing instead.
// With two, the first rank then flushes the file alone.
#include <hdf5.h>

int main(int count, char** words) {
  int rank = 0;
  int size = 0;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const hid_t parallel = H5Pcreate(H5P_FILE_ACCESS);
  const hid_t together = H5Pcreate(H5P_DATASET_XFER);
  H5Pset_fapl_mpio(parallel, MPI_COMM_WORLD, MPI_INFO_NULL);
  H5Pset_dxpl_mpio(together, H5FD_MPIO_COLLECTIVE);
  const hsize_t rows = size;
  const hsize_t own_row = rank;
  const hid_t table = H5Screate_simple(1, &rows, NULL);
  const hid_t file = H5Fcreate("table.h5", H5F_ACC_TRUNC, H5P_DEFAULT, parallel);
  const hid_t data = H5Dcreate2(file, "ranks", H5T_NATIVE_INT, table, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  const int values[64] = {0};
  if (rank < size - 1) {
    H5Sselect_elements(table, H5S_SELECT_SET, 1, &own_row);
  } else {
    H5Sselect_none(table);
  }
  if (rank < size - 1 || count > 1) H5Dwrite(data, H5T_NATIVE_INT, table, table, together, values);
  if (count > 2 && rank == 0) H5Fflush(file, H5F_SCOPE_GLOBAL);
  if (count > 2) MPI_Barrier(MPI_COMM_WORLD);
  H5Dclose(data);
  H5Fclose(file);
  return MPI_Finalize();
}
