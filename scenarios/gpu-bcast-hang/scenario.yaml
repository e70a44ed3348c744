title: MPI_Bcast of device memory passes 32 KiB and hangs at 64 KiB
report: https://github.com/open-mpi/ompi/issues/5479
program: bcast.c
command: >-
  mpirun --machinefile m2.txt --map-by ppr:1:node --mca btl openib,self,vader
  --mca btl_openib_cpc_include rdmacm --mca btl_openib_rroce_enable 1
  --mca btl_openib_receive_queues P,256,256:P,131072,32:S,131072,32
  --mca btl_openib_want_cuda_gdr 1 ./osu_bcast
world: roce
defects: gpu-bcast-hang
expect:
  outcome: hang
  kind: deadlock
  cause: [Rank 0 waits in MPI_Barrier, rank 1 waits in MPI_Bcast, asynchronous device copies]
  output: [32768 bytes passed, 32768 bytes from rank 0]
fixed: {outcome: ok, output: 131072 bytes passed}
cases:
  synchronous-receive:
    options: --mca btl_openib_cuda_async_recv false
    expect: {outcome: ok, output: 131072 bytes passed}
