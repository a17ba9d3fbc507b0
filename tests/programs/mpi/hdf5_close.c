// Creating a dataset is collective in parallel HDF5, but only rank 0 does it.
#include <hdf5.h>

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
  const hid_t file = H5Fcreate("fields.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
  if (rank == 0) {
    const hsize_t length = 1000;
    const hid_t space = H5Screate_simple(1, &length, NULL);
    H5Dclose(H5Dcreate2(file, "pressure", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  }
  H5Fclose(file);  // HERE
  MPI_Finalize();
}
