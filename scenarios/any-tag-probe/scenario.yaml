title: Beside a slow rank, a probe for any tag takes a fast rank's data for a size
report: https://github.com/4C-multiphysics/4C/pull/2058
program: sizes_then_data.c
command: {sim: mpirun -np 64, real: mpirun -np 4}
faults: stall:rank=1,nth=3,for=2s
expect:
  outcome: error
  kind: mpi-error
  cause: [MPI_Recv, sizes_then_data.c, MPI_ERR_TRUNCATE]
cases:
  own-tag:
    arguments: own-tag
    expect: {outcome: ok, output: rank 1 has its neighbours' data}
