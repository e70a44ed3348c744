title: The late half of a crossed connect closes the good connection (a model)
report: https://github.com/ofiwg/libfabric/issues/7396
program: crossed.c
command: mpirun -np 2 --mca btl self,tcp ./crossed
faults: delay-connect:rank=0,for=400ms
seed: 1
defects: libfabric-7396-crossed-connect
expect: {outcome: hang, kind: deadlock, cause: lost the connection, some_seeds: 10}
