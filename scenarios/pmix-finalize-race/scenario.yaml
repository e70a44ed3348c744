title: The progress thread runs a handler on state that finalize has torn down
report: https://github.com/open-mpi/ompi/commit/0c8609ca16
program: init_finalize.c
command: mpirun -np 4 ./init_finalize
faults: {sim: [], real: ["stall-runtime:times=all,for=20ms"]}
defects: pmix-finalize-race
expect: {outcome: finding, kind: use-after-teardown, finding: runtime_stop, some_seeds: 50}
fixed: {outcome: ok, all_seeds: 5}
cases:
  lucky:
    faults: []
    expect: {outcome: ok, some_seeds: 50}
