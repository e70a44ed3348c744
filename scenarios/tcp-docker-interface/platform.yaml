# Every host runs Docker, whose bridges share a subnet but no wire.
interfaces:
  eth0: {addresses: 10.0.0.0/16}
  docker0: {addresses: 172.17.0.0/16, network: none}
