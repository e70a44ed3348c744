title: A cable is pulled, no reset arrives, and a barrier waits for ever
report: https://github.com/pmodels/mpich/issues/513
program: barriers.c
command: mpiexec -n 2 --host h1,h2
faults: cut:rank=0,peer=1,nth=10
expect:
  outcome: hang
  kind: deadlock
  wait: MPI_Barrier
  cause: cut
cases:
  plugged-back:
    faults: delay:rank=0,peer=1,nth=10,for=1s
    expect: {outcome: ok, output: passed 20 barriers}
