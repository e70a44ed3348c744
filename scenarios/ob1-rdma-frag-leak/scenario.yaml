title: An RGET that finds no descriptor leaks its RDMA fragment
report: https://github.com/open-mpi/ompi/pull/1758
program: stream.c
command: mpirun -np 2 --mca pml ob1 --mca btl self,openib ./stream
world: roce
faults: empty-pool:rank=0,p=0.2,for=10us
defects: ob1-rdma-frag-leak
expect:
  outcome: finding
  kind: leak
  finding: [ob1 RDMA fragments, start_rget]
  output: "Growth:"
  numbers: [{result: leaking_pools.0.samples.6.out, at_least: 32}]
cases:
  bounded:
    options: --mca pml_ob1_free_list_max 32
    expect: {outcome: hang, cause: [ob1 RDMA fragments, pml_ob1_free_list_max]}
  bounded-and-fixed:
    options: --mca pml_ob1_free_list_max 32
    defects: []
