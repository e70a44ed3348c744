title: Two writes for each control message cost 40 ms a lookup
report: https://github.com/open-mpi/ompi/issues/2657
program: first_contact.c
command: mpirun -np 8 --mca btl self,tcp ./first_contact
options: --mca pmix_base_collect_data 0 # Each lookup is then a message to the launcher.
defects: split-write-slowdown
expect:
  outcome: ok
  numbers:
    - {after: lookups took, at_least: 200}
    - {after: lookups took, at_least: 3, times: fixed}
