// Keeps a rank that Open MPI has declared dead from hearing of it, as when the launcher's notice goes astray.
int PMIx_Notify_event(void) {
  enum { PMIX_OPERATION_SUCCEEDED = -157 };
  return PMIX_OPERATION_SUCCEEDED;
}
