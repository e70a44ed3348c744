title: A completion queue with no entry left keeps its lock
report: https://github.com/ofi-cray/libfabric-cray/pull/1377
program: pingpong.c
command: mpirun -np 2 --mca btl self,ofi ./pingpong
faults: empty-pool:rank=1,nth=4
defects: cq-lock-held
expect: {outcome: hang, cause: ofi completion queue lock that it holds itself}
