title: Head-to-head blocking sends work until the messages outgrow the eager limit
report: https://github.com/FreeFem/FreeFem-sources/issues/342
program: exchange.c
command: mpirun -np 2 ./exchange 8000
expect:
  outcome: hang
  kind: deadlock
  cause: btl_vader_eager_limit
  wait: [MPI_Send, exchange.c]
cases:
  small:
    arguments: 4000
  raised-limit:
    options: --mca btl_vader_eager_limit 16384
  sendrecv:
    arguments: 8000 sendrecv
    expect: {outcome: ok, output: rank 1 swapped 8000 bytes}
