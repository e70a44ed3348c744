title: Polling releases the completion queue's lock without taking it
report: https://github.com/ofi-cray/libfabric-cray/pull/1376
program: pollers.c
command: mpirun -np 2 --mca btl self,ofi ./pollers
defects: cq-lock-race
expect: {outcome: finding, finding: [ofi completion queue lock, read_error]}
cases:
  serialised:
    options: --mca btl_ofi_serialize_polling 1
