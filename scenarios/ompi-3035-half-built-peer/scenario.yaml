title: A connection that arrives while its peer's record is half built is dropped
report: https://github.com/open-mpi/ompi/issues/3035
program: greet.c
command: mpirun -np 2 --mca btl self,tcp --mca btl_tcp_links 2 ./greet
faults: delay-modex:rank=1,for=400ms
defects: ompi-3035-half-built-peer
expect:
  outcome: hang
  kind: deadlock
  cause: [the tcp link to rank 1 is broken, closed by the peer]
  some_seeds: 10
cases:
  records-built-in-init:
    options: --mca mpi_add_procs_cutoff 1024
