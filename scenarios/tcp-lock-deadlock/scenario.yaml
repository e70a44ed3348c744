title: A late first contact meets a failed lookup, and a barrier deadlocks on tcp_lock
report: https://github.com/open-mpi/ompi/issues/3042
program: late_contact.c
command: mpirun -np 6 -N 2 --mca btl self,tcp ./late_contact
arguments: {sim: 20, real: 0} # Hours.
faults: modex:rank=3,peer=0
defects: tcp-lock-deadlock
expect: {outcome: hang, cause: [3 waits in MPI_Barrier, tcp_lock that it holds itself]}
fixed:
  outcome: ok
  output: "rank 3 cannot look up rank 0, and refuses its connection"
  some_seeds: 3
cases:
  twenty-hours:
    sim_only: they would be real
    expect: {outcome: hang, numbers: [{result: seconds, at_least: 72000}]}
